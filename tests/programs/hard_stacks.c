/* Call chains that rules and a copy of the stack do not give: hard_stacks SCENE MILLISECONDS */
#include <alloca.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "work.h"

#define INLINE static inline __attribute__((always_inline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define KEEP(array) __asm__ volatile("" ::"r"(array) : "memory")

static uint64_t ms;

#define SPIN_BRIEFLY()                  \
	for (int i = 0; i < 50000; i++) \
	__asm__ volatile("")

/* The three must not be merged into one. */
static FRAME void leaf(void)
{
	SPIN_BRIEFLY();
}

static FRAME void left_leaf(void)
{
	SPIN_BRIEFLY();
	__asm__ volatile("nop");
}

static FRAME void right_leaf(void)
{
	SPIN_BRIEFLY();
	__asm__ volatile("nop; nop");
}

/* It reads the clock seldom: on a busy CPU that call is where a thread loses its turn, and is read.
 */
static FRAME void repeat(void (*function)(void))
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 500; i++)
			function();
}

static FRAME void work(void)
{
	repeat(leaf);
	NO_TAIL_CALL();
}

/* All of the following is assembly with no rules, or wrong ones. */

/* It spins as those of BLAS do: it aligns a large buffer, and uses the frame pointer for data. */
void kernel(void);
/* Its rules overlook its pushes. */
void misruled(void);
/* It has no frame pointer, and leaves by a jump through a register. */
void dispatcher(void);
/* It calls the function with no frame pointer, and runs at any address. */
void trampoline(void (*function)(void));
extern const char trampoline_end[];
/* These differ only in the size of their frames, and run at any address. */
extern const char small_frame[], large_frame[];

/* clang-format off */
#define BEGIN(name) ".globl " #name "; .type " #name ", %function\n" #name ":\n"
#define END(name) "\n.size " #name ", . - " #name "\n"
__asm__(".pushsection .text; .balign 16\n"
#if defined(__x86_64__)
	BEGIN(kernel)
	"sub $96, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp); mov %rsp, %rax\n"
	"sub $12000, %rsp; and $-4096, %rsp; mov %rax, 24(%rsp); xor %ebp, %ebp; mov $50000, %ebx\n"
	"1: inc %rbp; addpd %xmm0, %xmm4; dec %rbx; jnz 1b\n"
	"mov 24(%rsp), %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $96, %rsp; ret" END(kernel)
	BEGIN(trampoline) "sub $8, %rsp; call *%rdi; add $8, %rsp; ret" END(trampoline)
	".globl trampoline_end; trampoline_end: nop\n"
	BEGIN(misruled) ".cfi_startproc\n"
	"push $1; mov $50000, %eax; 1: dec %eax; jnz 1b; pop %rax; ret; .cfi_endproc" END(misruled)
	BEGIN(dispatcher)
	"push %rbx; push $0; push $0; mov $50000, %eax; 1: dec %eax; jnz 1b; lea 2f(%rip), %rax; jmp *%rax\n"
	"2: add $16, %rsp; pop %rbx; ret" END(dispatcher)
	BEGIN(small_frame) "sub $8, %rsp; mov $50000, %eax; 1: dec %eax; jnz 1b; add $8, %rsp; ret\n"
	BEGIN(large_frame) "sub $56, %rsp; mov $50000, %eax; 1: dec %eax; jnz 1b; add $56, %rsp; ret\n"
#else
	BEGIN(kernel)
	"sub sp, sp, 96; stp x29, x30, [sp, 16]; str x19, [sp]; mov x19, sp\n"
	"sub x0, sp, 3, lsl 12; and sp, x0, -4096; mov x29, 0; mov x30, 50000\n"
	"1: add x29, x29, 1; fadd d0, d0, d1; subs x30, x30, 1; b.ne 1b\n"
	"mov sp, x19; ldr x19, [sp]; ldp x29, x30, [sp, 16]; add sp, sp, 96; ret" END(kernel)
	BEGIN(trampoline) "str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16; ret" END(trampoline)
	".globl trampoline_end; trampoline_end: nop\n"
	BEGIN(misruled) ".cfi_startproc\n"
	"str x30, [sp, -16]!; mov x30, 50000; 1: subs x30, x30, 1; b.ne 1b; ldr x30, [sp], 16; ret\n"
	".cfi_endproc" END(misruled)
	BEGIN(dispatcher)
	"mov x0, 50000; 1: subs x0, x0, 1; b.ne 1b; adr x16, 2f; br x16; 2: ret" END(dispatcher)
	BEGIN(small_frame) "str x30, [sp, -16]!; mov x0, 50000; 1: subs x0, x0, 1; b.ne 1b; ldr x30, [sp], 16; ret\n"
	BEGIN(large_frame) "str x30, [sp, -64]!; mov x0, 50000; 1: subs x0, x0, 1; b.ne 1b; ldr x30, [sp], 64; ret\n"
#endif
	".popsection");
/* clang-format on */

static FRAME void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	NO_TAIL_CALL();
}

/*
 * Its own caller is found only by the frame pointer. The kernel's buffer gets old return addresses.
 */
static FRAME void drive(void)
{
	KEEP(alloca(ms % 64 + 1));
	litter(1000);
	kernel();
	misruled();
	dispatcher();
	NO_TAIL_CALL();
}

static FRAME void assembly(void)
{
	repeat(drive);
	NO_TAIL_CALL();
}

static FRAME void through_trampoline(void)
{
	size_t size = (uintptr_t)trampoline_end - (uintptr_t)trampoline;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(code != MAP_FAILED);
	memcpy(code, (const void *)trampoline, size);
	__builtin___clear_cache(code, code + size);
	CHECK(!mprotect(code, size, PROT_READ | PROT_EXEC));
	((void (*)(void (*)(void)))code)(work);
	NO_TAIL_CALL();
}

static FRAME void rewritten(void)
{
	size_t size = (uintptr_t)large_frame - (uintptr_t)small_frame;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(code != MAP_FAILED);
	for (int i = 0; i < 3; i++) {
		memcpy(code, i ? small_frame : large_frame, size);
		__builtin___clear_cache(code, code + size);
		repeat((void (*)(void))code);
		NO_TAIL_CALL();
	}
}

static FRAME void recurse(int depth)
{
	char room[200];

	if (depth)
		recurse(depth - 1);
	else
		work();
	KEEP(room);
}

static FRAME void deep(void)
{
	recurse(2000);
	NO_TAIL_CALL();
}

static FRAME void bottomless(void)
{
	recurse(9000);
	NO_TAIL_CALL();
}

static FRAME void large(void (*function)(void))
{
	char array[1 << 20];

	function();
	KEEP(array);
}

/* These two have frames of one size, so large() has the same place on the stack under both. */
static FRAME void left(void (*function)(void))
{
	large(function);
	__asm__ volatile("nop");
}

static FRAME void right(void (*function)(void))
{
	large(function);
	__asm__ volatile("nop; nop");
}

static FRAME void left_work(void)
{
	repeat(left_leaf);
	NO_TAIL_CALL();
}

static FRAME void right_work(void)
{
	repeat(right_leaf);
	NO_TAIL_CALL();
}

static FRAME void phases(void)
{
	left(left_work);
	right(right_work);
	NO_TAIL_CALL();
}

static FRAME void take_turns(void)
{
	left(left_leaf);
	right(right_leaf);
	NO_TAIL_CALL();
}

static FRAME void turns(void)
{
	repeat(take_turns);
	NO_TAIL_CALL();
}

static FRAME void overwrite(void)
{
	char array[1024] = { 0 };

	for (int i = 0; i < 10; i++)
		leaf();
	KEEP(array);
}

/* The second caller's turns are so brief, and its frame so soon overwritten, that reads miss it. */
static FRAME void later_phase(void)
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 5 * ms * 1000000;

	left(left_work);
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
		right(right_leaf);
		overwrite();
	}
}

INLINE void both_calls(void)
{
	large(left_leaf);  /* line of the left call */
	large(right_leaf); /* line of the right call */
	NO_TAIL_CALL();
}

/* The array keeps the frames of the clock off the return address of large(). */
static FRAME void call_twice(void)
{
	char array[4096];

	both_calls();
	KEEP(array);
}

static FRAME void twice(void)
{
	repeat(call_twice);
	NO_TAIL_CALL();
}

static FRAME void nap(void)
{
	usleep((useconds_t)ms * 1000);
	NO_TAIL_CALL();
}

static FRAME void asleep(void)
{
	left(nap);
	NO_TAIL_CALL();
}

static FRAME void fiber_body(void)
{
	work();
	left(work);
	NO_TAIL_CALL();
}

static FRAME void fiber(void)
{
	static char stack[2 << 20];
	ucontext_t home, away;

	CHECK(!getcontext(&away));
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	away.uc_link = &home;
	makecontext(&away, fiber_body, 0);
	CHECK(!swapcontext(&home, &away));
}

static FRAME void handler(int number)
{
	work();
	NO_TAIL_CALL();
}

static FRAME void on_signal_stack(void)
{
	static char stack[256 << 10];

	CHECK(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	CHECK(!sigaction(SIGUSR1,
			 &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
			 NULL));
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{ "assembly", assembly },
		{ "rewritten", rewritten },
		{ "later_phase", later_phase },
		{ "trampoline", through_trampoline },
		{ "deep", deep },
		{ "bottomless", bottomless },
		{ "phases", phases },
		{ "turns", turns },
		{ "twice", twice },
		{ "asleep", asleep },
		{ "fiber", fiber },
		{ "signal_stack", on_signal_stack },
	};

	CHECK(argc == 3);
	ms = (uint64_t)number(argv[2]);
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].run();
			return 0;
		}
	}
	return 2;
}
