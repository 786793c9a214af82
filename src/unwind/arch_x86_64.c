#include <dwarf.h>

#include "unwind/arch.h"

/* The target of a branch whose 32-bit distance is in these bytes, and ends at `end`. */
static uint64_t relative(const uint8_t *bytes, uint64_t end)
{
	int32_t distance;

	memcpy(&distance, bytes, sizeof(distance));
	return end + (uint64_t)distance;
}

struct pl_branch pl_arch_call_before(const uint8_t code[static 8], uint64_t address)
{
	if (code[3] == 0xe8)
		return (struct pl_branch){ PL_DIRECT, relative(code + 4, address) };
	if (code[2] == 0xff && code[3] == 0x15)
		return (struct pl_branch){ PL_THROUGH_SLOT, relative(code + 4, address) };
	/* An indirect call is 0xff, with 2 in the middle of the next byte. */
	for (int length = 2; length <= 7; length++)
		if (code[8 - length] == 0xff && (code[9 - length] & 0x38) == 0x10)
			return (struct pl_branch){ PL_INDIRECT };
	return (struct pl_branch){ PL_NO_BRANCH };
}

struct pl_branch pl_arch_jump_at(const uint8_t *code, size_t size, uint64_t address)
{
	if (size >= 2 && code[0] == 0xeb)
		return (struct pl_branch){ PL_DIRECT, address + 2 + (uint64_t)(int8_t)code[1] };
	if (size >= 5 && code[0] == 0xe9)
		return (struct pl_branch){ PL_DIRECT, relative(code + 1, address + 5) };
	if (size >= 6 && code[0] == 0x0f && (code[1] & 0xf0) == 0x80)
		return (struct pl_branch){ PL_DIRECT, relative(code + 2, address + 6) };
	if (size >= 6 && code[0] == 0xff && code[1] == 0x25)
		return (struct pl_branch){ PL_THROUGH_SLOT, relative(code + 2, address + 6) };
	if (size >= 2 && code[0] == 0xff && (code[1] & 0x38) == 0x20)
		return (struct pl_branch){ PL_INDIRECT };
	return (struct pl_branch){ PL_NO_BRANCH };
}

bool pl_arch_ends_in_system_call(const uint8_t code[static 8])
{
	return code[6] == 0x0f && code[7] == 0x05;
}

/* mov $number, %eax; xor %eax, %eax; or mov %reg, %eax */
static bool loads_call_number(const uint8_t *code)
{
	return (code[0] == 0xb8 && code[2] < 4) || (code[0] == 0x31 && code[1] == 0xc0) ||
	       (code[0] == 0x89 && (code[1] & 0xc7) == 0xc0);
}

/* Two bytes are easily a part of something else, so the call's number has to be loaded nearby. */
bool pl_arch_has_system_call(const uint8_t *code, size_t size)
{
	for (size_t at = 2; at + 2 <= size; at++)
		for (size_t back = 2;
		     code[at] == 0x0f && code[at + 1] == 0x05 && back <= pl_min(at, 32); back++)
			if (loads_call_number(code + at - back))
				return true;
	return false;
}

bool pl_arch_has_yield(const uint8_t *code, size_t size)
{
	return memmem(code, size, "\xb8\x18\0\0\0\x0f\x05", 7); /* mov $24, %eax; syscall */
}

bool pl_arch_step_without_frame(struct pl_frame *frame, bool has_pushed)
{
	uint64_t *registers = frame->registers;

	registers[PL_SP_REGISTER] += has_pushed ? 16 : 8;
	return pl_frame_read(frame, registers[PL_SP_REGISTER] - 8, &registers[PL_PC_REGISTER]);
}

/* A function that realigns the stack has expressions, and copies its return address. */
bool pl_arch_has_frame_record(const struct pl_rule_pool *pool, const struct pl_rule *rule)
{
	if (rule->kind == PL_RULE_OUTERMOST)
		return false;
	if (rule->cfa.nr_ops)
		return pool->ops.items[rule->cfa.operand].atom == DW_OP_breg6;
	return rule->cfa.number == PL_FP_REGISTER && rule->cfa.operand == 16;
}

const bool pl_arch_has_link_register = false;

/* Adds up the pushes and the subtraction that a function starts with. */
uint64_t pl_arch_least_frame_size(const uint8_t *code, size_t size)
{
	uint64_t frame = 0;

	for (const uint8_t *end = code + pl_minus(size, 7); code < end;) {
		bool has_prefix = code[0] == 0x41;

		if (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0) { /* endbr64 */
			code += 4;
		} else if (memcmp(code, "\x48\x89\xe5", 3) == 0) { /* mov %rsp, %rbp */
			code += 3;
		} else if ((code[has_prefix] & 0xf8) == 0x50) { /* push */
			frame += 8;
			code += 1 + has_prefix;
		} else if (memcmp(code, "\x48\x83\xec", 3) == 0) { /* sub $byte, %rsp */
			return frame + (code[3] < 0x80 ? code[3] : 0);
		} else if (memcmp(code, "\x48\x81\xec", 3) == 0) { /* sub $word, %rsp */
			return frame + (code[6] < 0x80 ? relative(code + 3, 0) : 0);
		} else {
			break;
		}
	}
	return frame;
}

void pl_arch_return_from(struct pl_frame *frame, uint64_t slot)
{
	frame->registers[PL_SP_REGISTER] = slot + 8;
}

/* The frame pointer lies right below the return address, so the stack pointer is always known. */
bool pl_arch_recover_sp(const struct pl_rule_pool *pool, const struct pl_rule *rule,
			struct pl_frame *frame)
{
	return true;
}

/* The trampoline in libc has rules. */
int pl_arch_compile_sigreturn(struct pl_rule_pool *pool, const struct pl_code *code,
			      uint64_t offset, struct pl_rule *rule)
{
	return 0;
}
