/* Known call chains: unwind SCENE MILLISECONDS [ARGUMENT]... */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "work.h"

#ifdef NO_DLOPEN
#define dlopen(path, flags) NULL /* or the linker warns of it in a static program */
#endif

#define INLINE static inline __attribute__((always_inline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static int ms;
static char **arguments;

static FRAME void leaf(void)
{
	for (int i = 0; i < 200000; i++)
		__asm__ volatile("");
}

static FRAME void repeat(void (*function)(void))
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)ms * 1000000;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		function();
}

static FRAME void work(void)
{
	repeat(leaf);
	NO_TAIL_CALL();
}

/* For this, gcc's rules on x86-64 are expressions. */
static FRAME void realigned(size_t size)
{
	_Alignas(128) char aligned[128];
	char *variable = alloca(size);

	work();
	__asm__ volatile("" ::"r"(aligned), "r"(variable) : "memory");
}

static FRAME void chain(void)
{
	realigned(100);
	NO_TAIL_CALL();
}

INLINE void inner(void)
{
	work(); /* line of inner */
	NO_TAIL_CALL();
}

INLINE void outer(void)
{
	inner(); /* line of outer */
}

static FRAME void inlining(void)
{
	void (*volatile out_of_line)(void) = inner;

	outer(); /* line of inlining */
	out_of_line();
	NO_TAIL_CALL();
}

static FRAME void handler(int number)
{
	work();
	NO_TAIL_CALL();
}

static FRAME void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

static FRAME void read_clock(void)
{
	/* So many that the clock which repeat() reads, through a system call, gets few samples. */
	for (int i = 0; i < 100000; i++)
		clock_ns(CLOCK_MONOTONIC_COARSE);
}

static FRAME void vdso(void)
{
	repeat(read_clock);
	NO_TAIL_CALL();
}

static FRAME void call_libc(void)
{
	for (int i = 0; i < 10000; i++)
		pthread_testcancel();
}

static FRAME void plt(void)
{
	repeat(call_libc);
	NO_TAIL_CALL();
}

/* The table that PLT entries jump through lies between these two. */
extern char first_data[] __asm__("__init_array_start"), last_data[] __asm__("_edata");

/* On the thread, since it has to be at hand while the program's data is not. */
static __thread struct {
	int (*volatile protect)(void *, size_t, int);
	char *start;
} data;

static void unlock_data(int signal)
{
	data.protect(data.start, (size_t)(last_data - data.start), PROT_READ | PROT_WRITE);
}

/* A timer may never stop a CPU in a single jump, but a page fault does. */
static FRAME void plt_faults(void)
{
	data.protect = mprotect;
	data.start = first_data - (uintptr_t)first_data % (uintptr_t)getpagesize();
	signal(SIGSEGV, unlock_data);
	for (int i = 0; i < ms; i++) {
		usleep(1000); /* or the ring, which the start has filled, may lose them all */
		data.protect(data.start, (size_t)(last_data - data.start), PROT_NONE);
		pthread_testcancel();
	}
	NO_TAIL_CALL();
}

static FRAME void *thread_main(void *unused)
{
	work();
	return NULL;
}

static FRAME void family(void)
{
	pid_t child = fork();
	pthread_t thread;

	CHECK(child >= 0);
	CHECK(!pthread_create(&thread, NULL, thread_main, NULL) && !pthread_join(thread, NULL));
	if (!child)
		_exit(0);
	CHECK(wait(NULL) == child);
}

/* Takes triples of a library, its function, and a command to run once it is unloaded. */
static FRAME void plugins(void)
{
	for (char **at = arguments; *at; at += 3) {
		void *library = dlopen(at[0], RTLD_NOW);

		CHECK(library);

		void (*function)(void (*)(void)) = dlsym(library, at[1]);

		CHECK(function);
		function(work);
		CHECK(!dlclose(library) && !system(at[2]));
	}
}

static FRAME void deleted(void)
{
	CHECK(!unlink(arguments[0]));
	work();
	NO_TAIL_CALL();
}

/*
 * Code with no rules, which runs at any address:
 *   framed(function) calls it from a frame with a frame pointer;
 *   bare() is a leaf with no frame;
 *   scrambled(words) spins with its frame pointer and other registers taken from them.
 */
void framed(void (*function)(void));
void bare(void);
void scrambled(const uint64_t *words);
extern const char framed_end[];

/* clang-format off */
#define BEGIN(name) ".globl " #name "; .type " #name ", %function\n" #name ":\n"
#define END(name) "\n.size " #name ", . - " #name "\n"
__asm__(".pushsection .text; .balign 16\n"
#if defined(__x86_64__)
	BEGIN(framed) "push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave; ret" END(framed)
	".globl framed_end; framed_end: nop\n"
	BEGIN(bare) "mov $200000, %eax; 1: dec %eax; jnz 1b; ret" END(bare)
	BEGIN(scrambled)
	"push %rbp; push %rbx; mov (%rdi), %rbp; mov 8(%rdi), %rbx; mov %rsp, %rdx; mov %rdi, %rsp\n"
	"mov $200000, %eax; 1: dec %eax; jnz 1b\n"
	"mov %rdx, %rsp; pop %rbx; pop %rbp; ret" END(scrambled)
#else
	BEGIN(framed)
	"stp x29, x30, [sp, -48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 48; ret" END(framed)
	".globl framed_end; framed_end: nop\n"
	BEGIN(bare) "mov x0, 0x30000; 1: subs x0, x0, 1; b.ne 1b; ret" END(bare)
	BEGIN(scrambled)
	"mov x1, x29; mov x2, x30; mov x3, sp; ldp x29, x30, [x0]; mov sp, x0\n"
	"mov x0, 0x30000; 1: subs x0, x0, 1; b.ne 1b\n"
	"mov x29, x1; mov x30, x2; mov sp, x3; ret" END(scrambled)
#endif
	".popsection");
/* clang-format on */

/* On arm64, only a caller's own frame record tells how large the frame of such code is. */
#if defined(__aarch64__)
#define ABOVE_NO_RULES() __asm__ volatile("" ::"r"(__builtin_frame_address(0)) : "memory")
#else
#define ABOVE_NO_RULES() NO_TAIL_CALL()
#endif

static FRAME void no_rules(void)
{
	repeat(bare);
	framed(work);
	ABOVE_NO_RULES();
}

static FRAME void jit(void)
{
	size_t size = (uintptr_t)framed_end - (uintptr_t)framed;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	CHECK(code != MAP_FAILED);
	memcpy(code, (const void *)framed, size);
	__builtin___clear_cache(code, code + size);
	CHECK(!mprotect(code, size, PROT_READ | PROT_EXEC));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	puts(path);

	FILE *map = fopen(path, "w");

	CHECK(map);
	fprintf(map, "%p %zx replaced\njunk\n\n%p\n", code, size, code);
	fprintf(map, "%lx %zx JS:*hot loop.js:1\r\n", (unsigned long)code, size);
	fprintf(map, "%p zz junk\n%p %zx \nffffffffffffffff 2 wraps\n12", code, code, size);
	CHECK(!fclose(map));
	((void (*)(void (*)(void)))code)(work);
	ABOVE_NO_RULES();
}

/* Random numbers, pointers among them, and addresses in code that has every kind of rule. */
static FRAME void run_on_garbage(void)
{
	static _Alignas(16) uint64_t memory[16384];
	uint64_t *words = memory + 8192; /* a signal handler needs room below */
	const uintptr_t bases[] = { (uintptr_t)words, (uintptr_t)leaf, (uintptr_t)raise, 0 };

	for (int i = 0; i < 512; i++)
		words[i] = random() % 8 ? bases[random() % 4] + (uint64_t)random() % 512 * 8 :
					  (uint64_t)random() << 33;
	scrambled(words);
}

static FRAME void garbage(void)
{
	repeat(run_on_garbage);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{ "chain", chain },	  { "inlining", inlining }, { "signalled", signalled },
		{ "vdso", vdso },	  { "plt", plt },	    { "family", family },
		{ "plugins", plugins },	  { "deleted", deleted },   { "jit", jit },
		{ "no_rules", no_rules }, { "garbage", garbage },   { "plt_faults", plt_faults },
	};

	CHECK(argc >= 3);
	ms = number(argv[2]);
	arguments = argv + 3;
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].run();
			return 0;
		}
	}
	return 2;
}
