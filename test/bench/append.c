/* append FILE TEXT - the floor for one process a message: it only appends and syncs. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int file = argc == 3 ? open(argv[1], O_WRONLY | O_APPEND | O_CREAT, 0666) : -1;

	if (file < 0 || write(file, argv[2], strlen(argv[2])) < 0 || fdatasync(file) < 0)
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
