#include "unwind/expression.h"

#include <dwarf.h>

struct machine {
	uint64_t values[16];
	size_t depth;
};

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == ARRAY_SIZE(machine->values))
		return false;
	machine->values[machine->depth++] = value;
	return true;
}

static bool push_register(struct machine *machine, const struct pl_frame *frame, uint64_t number,
			  uint64_t offset)
{
	return number <= PL_PC_REGISTER && push(machine, frame->registers[number] + offset);
}

static bool pick(struct machine *machine, uint64_t index)
{
	return index < machine->depth && push(machine, machine->values[machine->depth - 1 - index]);
}

static bool run_binary(struct machine *machine, uint8_t atom)
{
	if (machine->depth < 2)
		return false;

	uint64_t b = machine->values[--machine->depth], a = machine->values[--machine->depth];

	switch (atom) {
	case DW_OP_swap:
		return push(machine, b) && push(machine, a);
	case DW_OP_plus:
		return push(machine, a + b);
	case DW_OP_minus:
		return push(machine, a - b);
	case DW_OP_mul:
		return push(machine, a * b);
	case DW_OP_and:
		return push(machine, a & b);
	case DW_OP_or:
		return push(machine, a | b);
	case DW_OP_xor:
		return push(machine, a ^ b);
	case DW_OP_shl:
		return b < 64 && push(machine, a << b);
	case DW_OP_shr:
		return b < 64 && push(machine, a >> b);
	case DW_OP_eq:
		return push(machine, a == b);
	case DW_OP_ne:
		return push(machine, a != b);
	case DW_OP_ge:
		return push(machine, (int64_t)a >= (int64_t)b);
	case DW_OP_gt:
		return push(machine, (int64_t)a > (int64_t)b);
	case DW_OP_le:
		return push(machine, (int64_t)a <= (int64_t)b);
	case DW_OP_lt:
		return push(machine, (int64_t)a < (int64_t)b);
	default:
		return false;
	}
}

static bool run_on_top(struct machine *machine, const Dwarf_Op *op, const struct pl_frame *frame)
{
	if (!machine->depth)
		return false;

	uint64_t *top = &machine->values[machine->depth - 1];

	switch (op->atom) {
	case DW_OP_deref:
		return pl_frame_read(frame, *top, top);
	case DW_OP_plus_uconst:
		*top += op->number;
		return true;
	case DW_OP_neg:
		*top = -*top;
		return true;
	case DW_OP_not:
		*top = ~*top;
		return true;
	case DW_OP_drop:
		machine->depth--;
		return true;
	default:
		return run_binary(machine, op->atom);
	}
}

static bool run(struct machine *machine, const Dwarf_Op *op, const struct pl_frame *frame,
		uint64_t cfa)
{
	switch (op->atom) {
	case DW_OP_nop:
		return true;
	case DW_OP_call_frame_cfa:
		return push(machine, cfa);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, frame, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, frame, op->number, op->number2);
	case DW_OP_regx:
		return push_register(machine, frame, op->number, 0);
	case DW_OP_dup:
		return pick(machine, 0);
	case DW_OP_over:
		return pick(machine, 1);
	case DW_OP_pick:
		return pick(machine, op->number);
	default:
		return run_on_top(machine, op, frame);
	}
}

bool pl_evaluate(const Dwarf_Op *ops, size_t count, const struct pl_frame *frame, uint64_t cfa,
		 uint64_t *result)
{
	struct machine machine = { 0 };

	for (size_t i = 0; i < count; i++)
		if (!run(&machine, &ops[i], frame, cfa))
			return false;
	if (!machine.depth)
		return false;
	*result = machine.values[machine.depth - 1];
	return true;
}
