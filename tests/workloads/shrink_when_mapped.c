/* To preload: empties the file named in $SHRINK as soon as the program has mapped it. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void *g_mapped_file_new_from_fd(int fd, int writable, void *error);

void *g_mapped_file_new_from_fd(int fd, int writable, void *error)
{
	void *(*map)(int, int, void *) = dlsym(RTLD_NEXT, "g_mapped_file_new_from_fd");
	void *file = map(fd, writable, error);
	const char *path = getenv("SHRINK");
	struct stat mapped, chosen;

	if (path && fstat(fd, &mapped) == 0 && stat(path, &chosen) == 0 &&
	    mapped.st_ino == chosen.st_ino && truncate(path, 0) < 0)
		abort();
	return file;
}
