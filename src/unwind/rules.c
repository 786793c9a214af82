#include "unwind/rules.h"

#include <dwarf.h>

#include "unwind/arch.h"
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
	return pl_vec_append(&pool->ops, ops, count);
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
		PL_TRY(keep_expression(pool, ops, count, &save));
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
	PL_TRY(compile_cfa(pool, row, rule));
	for (uint8_t number = 0; number < PL_NR_REGISTERS; number++)
		if (number != column)
			PL_TRY(compile_register(pool, row, number, rule));
	/* The return address comes last, since it may turn the rule into the outermost. */
	return compile_register(pool, row, rule->return_register, rule);
}

/* For the caller to free. */
static Dwarf_Frame *find_row(struct pl_module *module, uint64_t address)
{
	Dwarf_Frame *row;

	if (module->eh_frame && !dwarf_cfi_addrframe(module->eh_frame, address, &row))
		return row;
	if (pl_module_debug_frame(module) &&
	    !dwarf_cfi_addrframe(pl_module_debug_frame(module), address, &row))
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
	return module->elf.entry && address - module->elf.entry < MAX_START_SIZE &&
	       !has_row(module, module->elf.entry);
}

int pl_rule_compile(struct pl_rule_pool *pool, struct pl_module *module, uint64_t offset,
		    struct pl_rule *rule)
{
	uint64_t address;

	*rule = (struct pl_rule){ .first_save = (uint32_t)pool->saves.count };
	if (!pl_elf_address(&module->elf, offset, &address) ||
	    gelf_getclass(module->elf.elf) != ELFCLASS64)
		return 0;

	int is_trampoline = pl_arch_compile_sigreturn(pool, &module->code, offset, rule);

	if (is_trampoline)
		return is_trampoline < 0 ? is_trampoline : 0;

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

static uint64_t plain_cfa(const struct pl_rule *rule, const struct pl_frame *frame)
{
	return frame->registers[rule->cfa.number] + (uint64_t)rule->cfa.operand;
}

bool pl_rule_cfa(const struct pl_rule_pool *pool, const struct pl_rule *rule,
		 const struct pl_frame *frame, uint64_t *cfa)
{
	if (rule->cfa.nr_ops)
		return pl_evaluate(&pool->ops.items[rule->cfa.operand], rule->cfa.nr_ops, frame, 0,
				   cfa);
	*cfa = plain_cfa(rule, frame);
	return true;
}

bool pl_rule_reads_below_stack(const struct pl_rule_pool *pool, const struct pl_rule *rule)
{
	const Dwarf_Op *ops = rule->cfa.nr_ops > 1 ? &pool->ops.items[rule->cfa.operand] : NULL;

	return ops && ops[0].atom == DW_OP_breg0 + PL_SP_REGISTER && (int64_t)ops[0].number < 0 &&
	       ops[1].atom == DW_OP_deref;
}

/*
 * Only the return address has to be found, which is the last save. In an epilogue the rules still
 * point to registers that were popped: they lie below the copy of the stack, and already have the
 * caller's values.
 */
static bool apply_plain(const struct pl_rule_pool *pool, const struct pl_rule *rule,
			struct pl_frame *frame)
{
	uint64_t cfa = plain_cfa(rule, frame), sp = frame->registers[PL_SP_REGISTER];

	frame->registers[PL_SP_REGISTER] = cfa;
	for (uint32_t i = rule->nr_saves; i--;) {
		const struct pl_save *save = &pool->saves.items[rule->first_save + i];

		if (!pl_frame_read(frame, cfa + (uint64_t)save->operand,
				   &frame->registers[save->number]) &&
		    save->number == rule->return_register) {
			frame->registers[PL_SP_REGISTER] = sp;
			return false;
		}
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

	if (!pl_rule_cfa(pool, rule, frame, &cfa))
		return false;
	frame->registers[PL_SP_REGISTER] = cfa;
	for (uint32_t i = 0; i < rule->nr_saves; i++) {
		const struct pl_save *save = &pool->saves.items[rule->first_save + i];

		if (!restore(pool, save, &callee, cfa, &frame->registers[save->number]) &&
		    save->number == rule->return_register) {
			*frame = callee;
			return false;
		}
	}
	return true;
}

bool pl_rule_apply(const struct pl_rule_pool *pool, const struct pl_rule *rule,
		   struct pl_frame *frame)
{
	if (frame->by_frame_pointer && !pl_arch_recover_sp(pool, rule, frame))
		return false;
	if (!(likely(rule->kind == PL_RULE_PLAIN) ? apply_plain(pool, rule, frame) :
						    apply_general(pool, rule, frame)))
		return false;
	frame->registers[PL_PC_REGISTER] = frame->registers[rule->return_register];
	frame->interrupted = rule->is_signal;
	frame->by_frame_pointer = false;
	return true;
}
