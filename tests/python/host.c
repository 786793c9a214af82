/*
 * A program that embeds Python, and runs the script that it is given on a thread of its own. With
 * -DLIBRARY it loads the interpreter at run time.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* Python.h would add nothing but its own demands on the compiler. */
void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char *text, void *flags);
int Py_FinalizeEx(void);

#ifdef LIBRARY
#define CALL(function) \
	((__typeof__(function) *)dlsym(dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL), #function))
#else
#define CALL(function) function
#endif

static __attribute__((noinline)) void *host_runs_script(void *path)
{
	char text[4096];

	snprintf(text, sizeof(text), "import runpy; runpy.run_path('%s', run_name='__main__')",
		 (const char *)path);
	CALL(Py_Initialize)();
	return CALL(PyRun_SimpleStringFlags)(text, NULL) || CALL(Py_FinalizeEx)() ? path : NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	void *failure = NULL;

	return argc != 2 || pthread_create(&thread, NULL, host_runs_script, argv[1]) ||
	       pthread_join(thread, &failure) || failure;
}
