/* library.c - fill a table of function pointers from a shared library, which stays loaded. */
#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static bool fill_table(struct qd_library *library, void *handle)
{
	char *slot = library->table;

	for (const char *name = library->names; *name != '\0'; name += strlen(name) + 1) {
		void *function = dlsym(handle, name);

		if (!function)
			return false;
		memcpy(slot, (const void *)&function, sizeof(function));
		slot += sizeof(function);
	}
	return true;
}

static int load(struct qd_library *library, const char *purpose, struct qd_error *error)
{
	void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);

	if (handle && fill_table(library, handle)) {
		library->loaded = true;
		return 0;
	}
	qd_error_set(error, QD_RC_UNAVAILABLE, "%s needs %s; install it (%s)", purpose,
	             library->file, dlerror());
	if (handle)
		dlclose(handle);
	return QD_RC_UNAVAILABLE;
}

int qd_library_load(struct qd_library *library, const char *purpose, struct qd_error *error)
{
	int rc = 0;

	if (library->loaded)
		return 0;
	pthread_mutex_lock(&loading);
	if (!library->loaded)
		rc = load(library, purpose, error);
	pthread_mutex_unlock(&loading);
	return rc;
}
