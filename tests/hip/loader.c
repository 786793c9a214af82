/* Runs the main() of a library, as an interpreter runs a module. It is not linked with HIP. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
	int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;

	if (!run) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}

	int status = run(argc - 1, argv + 1);

	dlclose(library);
	return status;
}
