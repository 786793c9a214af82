/* A filter only jumps forward, so one pass finds all the instructions that a call can reach. */
#include "agents/threads/filter.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "agents/threads/arch.h"
#include "base/util.h"

/* What the accumulator may hold on reaching an instruction. */
enum {
	HOLDS_CALL = 1,
	HOLDS_ARCH = 2,
	HOLDS_ANYTHING = 4
};

struct walk {
	int call;
	size_t length;
	uint8_t reached[BPF_MAXINSNS];
};

static void reach(struct walk *walk, size_t index, int holds)
{
	if (index < walk->length)
		walk->reached[index] |= holds;
}

static bool is_true(const struct sock_filter *jump, uint32_t value)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return value == jump->k;
	case BPF_JGT:
		return value > jump->k;
	case BPF_JGE:
		return value >= jump->k;
	default:
		return value & jump->k;
	}
}

static void follow_jump(struct walk *walk, size_t index, const struct sock_filter *jump, int holds)
{
	bool is_known = holds != HOLDS_ANYTHING && BPF_SRC(jump->code) == BPF_K;
	bool is_taken = is_true(jump, holds == HOLDS_CALL ? (uint32_t)walk->call : pl_audit_arch);

	if (BPF_OP(jump->code) == BPF_JA) {
		reach(walk, index + 1 + jump->k, holds);
		return;
	}
	if (!is_known || is_taken)
		reach(walk, index + 1 + jump->jt, holds);
	if (!is_known || !is_taken)
		reach(walk, index + 1 + jump->jf, holds);
}

static bool is_harmless(const struct sock_filter *verdict, int call)
{
	uint32_t action = verdict->k & SECCOMP_RET_ACTION_FULL;

	/* A handler that cannot return is as bad as a kill. */
	return BPF_RVAL(verdict->code) == BPF_K &&
	       (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
		(action == SECCOMP_RET_ERRNO && call != SYS_rt_sigreturn));
}

static int loaded_by(const struct sock_filter *step)
{
	if (step->code != (BPF_LD | BPF_W | BPF_ABS))
		return HOLDS_ANYTHING;
	return step->k == offsetof(struct seccomp_data, nr)   ? HOLDS_CALL :
	       step->k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCH :
								HOLDS_ANYTHING;
}

bool pl_filter_may_harm(const struct sock_fprog *filter, int call)
{
	struct walk walk = { call,
			     filter->filter ? pl_min(filter->len, BPF_MAXINSNS) : 0,
			     { HOLDS_ANYTHING } };

	for (size_t index = 0; index < walk.length; index++) {
		const struct sock_filter *step = &filter->filter[index];
		int class = BPF_CLASS(step->code);

		for (int holds = 1; holds <= walk.reached[index]; holds *= 2) {
			if (!(holds & walk.reached[index]))
				continue;
			if (class == BPF_RET && !is_harmless(step, call))
				return true;
			if (class == BPF_JMP)
				follow_jump(&walk, index, step, holds);
			else if (class != BPF_RET)
				reach(&walk, index + 1, loaded_by(step));
		}
	}
	return false;
}
