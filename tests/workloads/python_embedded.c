/* Loads the libpython that is its first argument, and runs it with the others. */
#include <dlfcn.h>

int main(int count, char **arguments)
{
	void *library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
	int (*run)(int, char **) = library ? dlsym(library, "Py_BytesMain") : 0;

	return run ? run(count - 1, arguments + 1) != 0 : 2;
}
