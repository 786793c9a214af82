#include <signal.h>

#include "unwind/arch.h"

#define SVC 0xd4000001 /* svc #0 */

static uint32_t instruction_at(const uint8_t *code)
{
	uint32_t instruction;

	memcpy(&instruction, code, sizeof(instruction));
	return instruction;
}

/* The target of B or BL, whose distance is 26 bits with a sign, in instructions. */
static uint64_t relative(uint32_t instruction, uint64_t address)
{
	return address + 4 * (((instruction & 0x3ffffffULL) ^ 0x2000000) - 0x2000000);
}

/* BL, and BLR with its forms that authenticate. */
struct pl_branch pl_arch_call_before(const uint8_t code[static 8], uint64_t address)
{
	uint32_t last = instruction_at(code + 4);

	if ((last & 0xfc000000) == 0x94000000)
		return (struct pl_branch){ PL_DIRECT, relative(last, address - 4) };
	return (struct pl_branch){ (last & 0xfefff000) == 0xd63f0000 ? PL_INDIRECT : PL_NO_BRANCH };
}

/* B, and BR with its forms that authenticate. */
struct pl_branch pl_arch_jump_at(const uint8_t *code, size_t size, uint64_t address)
{
	uint32_t instruction = size >= 4 && address % 4 == 0 ? instruction_at(code) : 0;

	if ((instruction & 0xfc000000) == 0x14000000)
		return (struct pl_branch){ PL_DIRECT, relative(instruction, address) };
	return (struct pl_branch){ (instruction & 0xfefff000) == 0xd61f0000 ? PL_INDIRECT :
									      PL_NO_BRANCH };
}

bool pl_arch_ends_in_system_call(const uint8_t code[static 8])
{
	return instruction_at(code + 4) == SVC;
}

bool pl_arch_has_system_call(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at + 4 <= size; at += 4)
		if (instruction_at(code + at) == SVC)
			return true;
	return false;
}

bool pl_arch_has_yield(const uint8_t *code, size_t size)
{
	return memmem(code, size, "\x88\x0f\x80\xd2\x01\0\0\xd4", 8); /* mov x8, #124; svc #0 */
}

bool pl_arch_step_without_frame(struct pl_frame *frame, bool has_pushed)
{
	uint64_t *registers = frame->registers, saved = 0;

	registers[PL_PC_REGISTER] = registers[PL_LINK_REGISTER];
	/* If the frame record holds the link register, the function does have a frame. */
	pl_frame_read(frame, registers[PL_FP_REGISTER] + 8, &saved);
	if (!((saved ^ registers[PL_PC_REGISTER]) & PL_ADDRESS_MASK))
		return false;
	/* The push is that of the frame record, and of any size. */
	frame->by_frame_pointer = has_pushed;
	return true;
}

/*
 * The rules do not tell whether x29 points to the place where it is saved. Compilers save it right
 * before the link register only to make a record, unless they are short of registers.
 */
bool pl_arch_has_frame_record(const struct pl_rule_pool *pool, const struct pl_rule *rule)
{
	if (rule->kind != PL_RULE_PLAIN || rule->is_signal || rule->nr_saves < 2)
		return false;

	const struct pl_save *last = &pool->saves.items[rule->first_save + rule->nr_saves - 1];

	return last[-1].number == PL_FP_REGISTER && last[-1].operand + 8 == last->operand;
}

const bool pl_arch_has_link_register = true;

/* GCC puts the frame record at the bottom of a frame. */
uint64_t pl_arch_least_frame_size(const uint8_t *code, size_t size)
{
	return 0;
}

/* A return address is on the stack only as the second half of a frame record. */
void pl_arch_return_from(struct pl_frame *frame, uint64_t slot)
{
	frame->registers[PL_SP_REGISTER] = slot + 8;
	frame->by_frame_pointer = true;
}

/*
 * A frame record lies anywhere in its frame, so following one leaves SP unknown. If this function
 * has a frame record too, its rule says where that is in its frame.
 */
bool pl_arch_recover_sp(const struct pl_rule_pool *pool, const struct pl_rule *rule,
			struct pl_frame *frame)
{
	if (rule->cfa.number != PL_SP_REGISTER || rule->is_signal)
		return true;
	for (uint32_t i = 0; i < rule->nr_saves; i++) {
		const struct pl_save *save = &pool->saves.items[rule->first_save + i];

		if (save->number == PL_FP_REGISTER && !save->nr_ops) {
			uint64_t cfa = frame->registers[PL_FP_REGISTER] - (uint64_t)save->operand;

			frame->registers[PL_SP_REGISTER] = cfa - (uint64_t)rule->cfa.operand;
			return true;
		}
	}
	return false;
}

/* The vDSO's trampoline has no rules that can be used. Like libgcc, we know it by its code. */
static bool is_sigreturn(const struct pl_code *code, uint64_t offset)
{
	static const uint32_t wanted[] = { 0xd2801168, SVC }; /* mov x8, #139; svc #0 */
	uint64_t start = (offset + 1) & -4;

	for (uint64_t back = 0; back <= 4; back += 4) {
		const uint8_t *bytes = pl_code_bytes(code, start - back, sizeof(wanted));

		if (bytes && memcmp(bytes, wanted, sizeof(wanted)) == 0)
			return true;
	}
	return false;
}

/* The kernel's frame has x0 to x30, SP and PC in the same order as we do. */
int pl_arch_compile_sigreturn(struct pl_rule_pool *pool, const struct pl_code *code,
			      uint64_t offset, struct pl_rule *rule)
{
	size_t start = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);

	if (!is_sigreturn(code, offset))
		return 0;
	rule->kind = PL_RULE_PLAIN;
	rule->is_signal = true;
	rule->return_register = PL_PC_REGISTER;
	rule->cfa.number = PL_SP_REGISTER;
	for (; rule->nr_saves <= PL_PC_REGISTER; rule->nr_saves++) {
		struct pl_save save = { rule->nr_saves,
					.operand = (int32_t)(start + 8 * rule->nr_saves) };

		PL_TRY(pl_vec_push(&pool->saves, save));
	}
	return 1;
}
