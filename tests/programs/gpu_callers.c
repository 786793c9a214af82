/*
 * Launches GPU work from known stacks, and prints "CALLER NANOSECONDS" for what each has launched.
 *
 *   gpu_callers LIBRARY MODE      The library is one of gpu_work.h.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <perfloom.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "work.h"

static uint64_t (*run_kernel)(const char *name, unsigned int steps);
static uint64_t (*upload)(void);

static FRAME uint64_t tell(const char *caller, uint64_t ns)
{
	return (uint64_t)printf("%s %" PRIu64 "\n", caller, ns);
}

/* Its frame has old return addresses in it, and others each time. */
static FRAME uint64_t through(int depth, unsigned int steps)
{
	static __thread unsigned int seed;
	void *volatile litter[64];

	for (int i = 0; i < 64; i++)
		litter[i] = (seed = seed * 69069 + 1) >> 28 ? NULL : (char *)tell + (seed >> 26);
	return (depth ? through(depth - 1, steps) : run_kernel("usual", steps)) +
	       (litter[0] == &seed);
}

/* The stacks of these are equally deep, and differ only far from the launch. */
#define CALLER(name, work)                      \
	static FRAME void name(void)            \
	{                                       \
		CHECK(tell(#name, (work)) > 0); \
	}
CALLER(light, through(20, 10))
CALLER(heavy, through(20, 100000))
CALLER(once, through(20, 5000000))
CALLER(copier, upload())

static FRAME void *alternate(void *unused)
{
	perfloom_region_begin("step");
	for (int i = 0; i < 100; i++) {
		static void (*const callers[])(void) = { light, heavy, once };

		callers[i == 77 ? 2 : i % 2]();
	}
	perfloom_region_begin("input");
	copier();
	perfloom_region_end("input");
	perfloom_region_end("step");
	return NULL;
}

static void in_threads(void)
{
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		CHECK(pthread_create(&threads[i], NULL, alternate, NULL) == 0);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static FRAME void *cramped(void *ns)
{
	char *volatile used = memset(alloca(4096), 0, 4096);

	*(uint64_t *)ns = run_kernel("usual", 1000) + (uint64_t)used[0];
	return NULL;
}

static void on_smallest_stack(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	uint64_t ns;

	CHECK(!pthread_attr_init(&attr) && !pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN));
	CHECK(!pthread_create(&thread, &attr, cramped, &ns) && !pthread_join(thread, NULL));
	tell("cramped", ns);
}

static int with_loaders_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
	on_smallest_stack();
	return 1;
}

/* The child launches from the stacks that its parent has, and then does so again after an exec. */
static void in_family(char **argv)
{
	int status;

	for (int round = 0; round < 2; round++) {
		if (round && fork()) {
			CHECK(wait(&status) > 0 && !status);
			return;
		}
		alternate(NULL);
		fflush(stdout);
	}
	execl(argv[0], argv[0], argv[1], "callers", NULL);
	exit(98);
}

static void run_coroutine(void)
{
	alternate(NULL);
	__asm__ volatile("");
}

static void in_coroutine(void)
{
	static ucontext_t outer, inner;
	size_t size = 256 << 10;
	char *stack = mmap(NULL, size + 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	CHECK(mprotect(stack + size, 65536, PROT_NONE) == 0 && getcontext(&inner) == 0);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	inner.uc_link = &outer;
	makecontext(&inner, run_coroutine, 0);
	CHECK(swapcontext(&outer, &inner) == 0);
}

static FRAME void below_a_large_frame(size_t size)
{
	char *volatile large = memset(alloca(size), 0, size);

	alternate(large);
	large = NULL;
}

/* Each launch has a stack of its own, which spells its number of steps in zeros and ones. */
static FRAME uint64_t spell(unsigned int rest, unsigned int steps);

static FRAME uint64_t zero(unsigned int rest, unsigned int steps)
{
	return spell(rest, steps) + 2;
}

static FRAME uint64_t one(unsigned int rest, unsigned int steps)
{
	return spell(rest, steps) + 1;
}

static FRAME uint64_t spell(unsigned int rest, unsigned int steps)
{
	if (rest == 1)
		return run_kernel(steps == 60000 ? "rare" : "usual", steps) + 1;
	return (rest & 1 ? one : zero)(rest >> 1, steps) + 1;
}

static void forbid_opening_files(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }) == 0);
}

static void load(const char *path)
{
	static void *library;

	CHECK(!library || dlclose(library) == 0);
	library = dlopen(path, RTLD_NOW);
	CHECK(library);
	run_kernel = dlsym(library, "run_kernel");
	upload = dlsym(library, "upload");
}

int main(int argc, char **argv)
{
	const char *mode = argv[2];

	load(argv[1]);
	if (!strcmp(mode, "threads")) {
		in_threads();
	} else if (!strcmp(mode, "locked")) {
		dl_iterate_phdr(with_loaders_lock, NULL);
	} else if (!strcmp(mode, "small")) {
		on_smallest_stack();
	} else if (!strcmp(mode, "killed")) {
		alternate(NULL);
		fflush(stdout);
		raise(SIGKILL);
	} else if (!strcmp(mode, "family")) {
		in_family(argv);
	} else if (!strcmp(mode, "coroutine")) {
		in_coroutine();
	} else if (!strcmp(mode, "large")) {
		below_a_large_frame((size_t)number(argv[3]));
	} else if (!strcmp(mode, "swap")) {
		for (volatile int round = 0; round < 2; round++) {
			alternate(NULL);
			load(argv[3]);
		}
	} else if (!strcmp(mode, "sandbox")) {
		forbid_opening_files();
		heavy();
	} else if (!strcmp(mode, "storm")) {
		for (unsigned int steps = 1 << 15; steps < 1 << 16; steps++)
			spell(steps, steps);
	} else if (!strcmp(mode, "rounds")) {
		/* It waits for a line after each round. */
		do
			alternate(NULL);
		while (puts("") >= 0 && fflush(stdout) == 0 && getchar() == '\n');
	} else {
		alternate(NULL);
	}
	return 0;
}
