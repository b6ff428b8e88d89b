/* hook.c - find libcob's own functions and the ring, and say what is watched. */
#include "capture/preload/hook.h"

#ifdef QD_HAVE_LIBCOB

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#define LIBCOB_FILE "libcob.so.4"

static struct qd_hooks hooks;

/* A host that loaded its COBOL with RTLD_LOCAL has libcob out of RTLD_NEXT's sight. */
static void find(const char *name, void *pointer)
{
	void *function = dlsym(RTLD_NEXT, name);
	void *library = function ? NULL : dlopen(LIBCOB_FILE, RTLD_LAZY | RTLD_NOLOAD);

	if (library)
		function = dlsym(library, name);
	memcpy(pointer, (const void *)&function, sizeof(function));
}

/* The structures that the hooks read are laid out alike only within a major version. */
static bool is_libcob_known(void)
{
	return hooks.libcob_version && strtol(hooks.libcob_version(), NULL, 10) == __LIBCOB_VERSION;
}

static void start(void)
{
	const char *address = getenv(QD_RING_VARIABLE);
	int saved_errno = errno;

#define FIND(function) find(#function, (void *)&hooks.function);
	QD_LIBCOB_FUNCTIONS(FIND)
	hooks.ring = address ? qd_ring_attach(address) : NULL;
	if (hooks.ring && !is_libcob_known()) {
		hooks.ring->notes.has_foreign_libcob = true;
		hooks.ring = NULL;
	}
	errno = saved_errno;
}

const struct qd_hooks *qd_hooks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start);
	return &hooks;
}

bool qd_hook_is_in_libcob(const void *address)
{
	Dl_info libcob;
	Dl_info asked;

	return dladdr(hooks.libcob_version(), &libcob) != 0 && dladdr(address, &asked) != 0 &&
	       libcob.dli_fbase == asked.dli_fbase;
}

bool qd_hook_is_watched(const struct qd_occurrence *occurrence, size_t *argument_bytes)
{
	const struct qd_watches *watches = qd_ring_watches(hooks.ring);
	bool is_watched = false;

	*argument_bytes = 0;
	for (size_t i = 0; i < watches->count; i++) {
		const struct qd_watch *watch = &watches->each[i];

		if (!(watch->points & QD_POINT_BIT(occurrence->point)) ||
		    (occurrence->component &&
		     !qd_capture_matches(watch->component, occurrence->component)) ||
		    !qd_occurrence_is_in(occurrence, watch->context))
			continue;
		is_watched = true;
		*argument_bytes = QD_MAX(*argument_bytes, watch->argument_bytes);
	}
	return is_watched;
}

#endif
