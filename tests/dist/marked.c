/*
 * Works for 300 ms in a region of a second thread. With an argument it then has libperfloom look a
 * native event up, which takes libpfm4, and prints the reply, what the loader would give it for
 * libraries of which the tarball has copies, and its mappings.
 */
#include <dlfcn.h>
#include <perfloom.h>
#include <pthread.h>

#include "../programs/work.h"

static FRAME void *solve(void *unused)
{
	PERFLOOM_SCOPE("solve");

	burn_ms(300);
	return NULL;
}

static void look_around(void)
{
	static const char *const names[] = { "libpfm.so.4", "libz.so.1", "libdw.so.1",
					     "libsqlite3.so.0" };
	struct perfloom_set *set;
	FILE *maps = fopen("/proc/self/maps", "r");

	CHECK(maps && perfloom_set_open(&set, "NO_SUCH:EVENT", 0) < 0);
	printf("reply: %s\n", perfloom_last_error());
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		printf("%s: %s\n", dlopen(names[i], RTLD_NOW) ? "found" : "missing", names[i]);
	for (int byte; (byte = getc(maps)) != EOF;)
		putchar(byte);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, solve, NULL) == 0 && pthread_join(thread, NULL) == 0);
	if (argc > 1)
		look_around();
	return 0;
}
