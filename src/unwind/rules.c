#include "unwind/rules.h"

#include <dwarf.h>
#include <signal.h>

#include "unwind/expression.h"

/* The loader's _start has no rules, and is shorter than this. */
#define MAX_START_SIZE 128

static bool fits_operand(uint64_t value)
{
	return (int64_t)value == (int32_t)value;
}

static int keep_expression(struct pl_rule_pool *pool, const Dwarf_Op *ops, size_t count,
			   struct pl_save *save)
{
	if (!count || count > UINT16_MAX)
		return -EINVAL;
	save->operand = (int32_t)pool->ops.count;
	save->nr_ops = (uint16_t)count;
	for (size_t i = 0; i < count; i++)
		if (pl_vec_push(&pool->ops, ops[i]))
			return -ENOMEM;
	return 0;
}

static int compile_cfa(struct pl_rule_pool *pool, Dwarf_Frame *row, struct pl_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(row, &ops, &count))
		return -EINVAL;
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < PL_NR_REGISTERS &&
	    fits_operand(ops->number2)) {
		rule->cfa.number = (uint8_t)ops->number;
		rule->cfa.operand = (int32_t)ops->number2;
		return 0;
	}
	rule->kind = PL_RULE_GENERAL;
	return keep_expression(pool, ops, count, &rule->cfa);
}

static int compile_register(struct pl_rule_pool *pool, Dwarf_Frame *row, uint8_t number,
			    struct pl_rule *rule)
{
	struct pl_save save = { .number = number };
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(row, number, room, &ops, &count))
		return -EINVAL;
	/*
	 * With no operations, NULL means "unchanged" and else "undefined". libdw says the latter
	 * also of %rbx where it is the former, so it is believed only of the return address.
	 */
	if (!count) {
		if (ops && number == rule->return_register)
			rule->kind = PL_RULE_OUTERMOST;
		return 0;
	}

	bool from_cfa = ops[0].atom == DW_OP_call_frame_cfa;

	save.is_value = ops[count - 1].atom == DW_OP_stack_value;
	count -= save.is_value;
	if (from_cfa && count == 1 && save.is_value && number == PL_SP_REGISTER)
		return 0;
	if (from_cfa && count == 2 && !save.is_value && ops[1].atom == DW_OP_plus_uconst &&
	    fits_operand(ops[1].number)) {
		save.operand = (int32_t)ops[1].number;
	} else {
		int err = keep_expression(pool, ops, count, &save);

		if (err)
			return err;
		save.is_value |= ops[0].atom == DW_OP_regx;
		rule->kind = PL_RULE_GENERAL;
	}
	rule->nr_saves++;
	return pl_vec_push(&pool->saves, save);
}

static int compile_row(struct pl_rule_pool *pool, Dwarf_Frame *row, struct pl_rule *rule)
{
	int column = dwarf_frame_info(row, NULL, NULL, &rule->is_signal);

	if (column < 0 || column > PL_PC_REGISTER)
		return -EINVAL;
	rule->kind = PL_RULE_PLAIN;
	rule->return_register = (uint8_t)column;

	int err = compile_cfa(pool, row, rule);

	for (uint8_t number = 0; !err && number < PL_NR_REGISTERS; number++)
		if (number != column)
			err = compile_register(pool, row, number, rule);
	/* Last, so that "outermost" stands. */
	return err ? err : compile_register(pool, row, rule->return_register, rule);
}

#if defined(__aarch64__)
/* The vDSO's trampoline has no rules that can be used. Like libgcc, we know it by its code. */
static bool is_sigreturn(const struct pl_module *module, uint64_t offset)
{
	static const uint32_t code[] = { 0xd2801168, 0xd4000001 }; /* mov x8, #139; svc #0 */
	uint64_t start = (offset + 1) & -4;

	for (uint64_t back = 0; back <= 4; back += 4) {
		const uint8_t *bytes = pl_module_bytes(module, start - back, sizeof(code));

		if (bytes && memcmp(bytes, code, sizeof(code)) == 0)
			return true;
	}
	return false;
}

/* The kernel's frame has x0 to x30, SP and PC in the same order as we do. */
static int compile_sigreturn(struct pl_rule_pool *pool, struct pl_rule *rule)
{
	size_t start = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);

	rule->kind = PL_RULE_PLAIN;
	rule->is_signal = true;
	rule->return_register = PL_PC_REGISTER;
	rule->cfa.number = PL_SP_REGISTER;
	for (; rule->nr_saves <= PL_PC_REGISTER; rule->nr_saves++) {
		struct pl_save save = { rule->nr_saves,
					.operand = (int32_t)(start + 8 * rule->nr_saves) };

		if (pl_vec_push(&pool->saves, save))
			return -ENOMEM;
	}
	return 0;
}
#endif

/* For the caller to free. */
static Dwarf_Frame *find_row(struct pl_module *module, uint64_t address)
{
	Dwarf_Frame *row;

	if (module->eh_frame && !dwarf_cfi_addrframe(module->eh_frame, address, &row))
		return row;
	if (pl_module_debug_section(module, "frame") &&
	    !dwarf_cfi_addrframe(dwarf_getcfi(pl_module_dwarf(module)), address, &row))
		return row;
	return NULL;
}

static bool has_row(struct pl_module *module, uint64_t address)
{
	pl_autofree Dwarf_Frame *row = find_row(module, address);

	return row;
}

static bool is_start(struct pl_module *module, uint64_t address)
{
	return module->entry && address - module->entry < MAX_START_SIZE &&
	       !has_row(module, module->entry);
}

int pl_rule_compile(struct pl_rule_pool *pool, struct pl_module *module, uint64_t offset,
		    struct pl_rule *rule)
{
	uint64_t address;

	*rule = (struct pl_rule){ .first_save = (uint32_t)pool->saves.count };
	if (!pl_module_address(module, offset, &address) ||
	    gelf_getclass(module->elf) != ELFCLASS64)
		return 0;
#if defined(__aarch64__)
	if (is_sigreturn(module, offset))
		return compile_sigreturn(pool, rule);
#endif

	pl_autofree Dwarf_Frame *row = find_row(module, address);

	if (!row) {
		if (is_start(module, address))
			rule->kind = PL_RULE_OUTERMOST;
		return 0;
	}

	int err = compile_row(pool, row, rule);

	if (err)
		*rule = (struct pl_rule){ 0 };
	return err == -ENOMEM ? err : 0;
}

void pl_rule_pool_free(struct pl_rule_pool *pool)
{
	pl_vec_free(&pool->saves);
	pl_vec_free(&pool->ops);
}

/* On arm64 a frame record lies anywhere in its frame, so following one leaves SP unknown. */
static bool lacks_sp(const struct pl_rule *rule, const struct pl_frame *frame)
{
#if defined(__aarch64__)
	return frame->by_frame_pointer && rule->cfa.number == PL_SP_REGISTER && !rule->is_signal;
#else
	return false;
#endif
}

/* If this function has a frame record too, the rule says where that is in its frame. */
static bool recover_sp(const struct pl_rule_pool *pool, const struct pl_rule *rule,
		       struct pl_frame *frame)
{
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

static uint64_t plain_cfa(const struct pl_rule *rule, const struct pl_frame *frame)
{
	return frame->registers[rule->cfa.number] + (uint64_t)rule->cfa.operand;
}

/*
 * Only the return address has to be found. In an epilogue the rules still point to registers that
 * were popped: they lie below the copy of the stack, and already have the caller's values.
 */
static bool apply_plain(const struct pl_rule_pool *pool, const struct pl_rule *rule,
			struct pl_frame *frame)
{
	uint64_t cfa = plain_cfa(rule, frame);

	frame->registers[PL_SP_REGISTER] = cfa;
	for (uint32_t i = 0; i < rule->nr_saves; i++) {
		const struct pl_save *save = &pool->saves.items[rule->first_save + i];

		if (!pl_frame_read(frame, cfa + (uint64_t)save->operand,
				   &frame->registers[save->number]) &&
		    save->number == rule->return_register)
			return false;
	}
	return true;
}

static bool restore(const struct pl_rule_pool *pool, const struct pl_save *save,
		    const struct pl_frame *callee, uint64_t cfa, uint64_t *value)
{
	uint64_t result = cfa + (uint64_t)save->operand;

	if (save->nr_ops &&
	    !pl_evaluate(&pool->ops.items[save->operand], save->nr_ops, callee, cfa, &result))
		return false;
	if (!save->is_value)
		return pl_frame_read(callee, result, value);
	*value = result;
	return true;
}

static PL_NOINLINE bool apply_general(const struct pl_rule_pool *pool, const struct pl_rule *rule,
				      struct pl_frame *frame)
{
	const struct pl_frame callee = *frame;
	uint64_t cfa;

	if (!rule->cfa.nr_ops)
		cfa = plain_cfa(rule, frame);
	else if (!pl_evaluate(&pool->ops.items[rule->cfa.operand], rule->cfa.nr_ops, frame, 0,
			      &cfa))
		return false;
	frame->registers[PL_SP_REGISTER] = cfa;
	for (uint32_t i = 0; i < rule->nr_saves; i++) {
		const struct pl_save *save = &pool->saves.items[rule->first_save + i];

		if (!restore(pool, save, &callee, cfa, &frame->registers[save->number]) &&
		    save->number == rule->return_register)
			return false;
	}
	return true;
}

bool pl_rule_apply(const struct pl_rule_pool *pool, const struct pl_rule *rule,
		   struct pl_frame *frame)
{
	if (lacks_sp(rule, frame) && !recover_sp(pool, rule, frame))
		return false;
	if (!(likely(rule->kind == PL_RULE_PLAIN) ? apply_plain(pool, rule, frame) :
						    apply_general(pool, rule, frame)))
		return false;
	frame->registers[PL_PC_REGISTER] = frame->registers[rule->return_register];
	frame->interrupted = rule->is_signal;
	frame->by_frame_pointer = false;
	return true;
}
