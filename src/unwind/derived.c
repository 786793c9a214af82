#include "unwind/derived.h"

#include <dwarf.h>

#include "instructions/way_out.h"
#include "unwind/memory.h"

#define PAGE 4096

struct module_text {
	struct pl_text text;
	const struct pl_code *code;
	struct pl_peeks *peeks; /* for a JIT's code */
};

static const uint8_t *view(const struct pl_text *text, uint64_t offset, size_t *size)
{
	const struct module_text *self = container_of(text, struct module_text, text);

	if (!self->peeks) {
		*size = pl_min(*size, pl_minus(self->code->file.size, offset));
		return pl_code_bytes(self->code, offset, *size);
	}

	const uint8_t *bytes = pl_peek(self->peeks, offset, *size);

	if (bytes)
		return bytes;
	*size = pl_min(*size, PAGE - offset % PAGE);
	return pl_peek(self->peeks, offset, *size);
}

bool pl_copy_code(const struct pl_module *module, pid_t pid, uint64_t offset, void *to, size_t size)
{
	if (module->code.kind == PL_CODE_ANONYMOUS)
		return pl_read_memory(pid, offset, to, size);

	const uint8_t *code = pl_code_bytes(&module->code, offset, size);

	return code && memcpy(to, code, size);
}

static int add_expression(struct pl_rule_pool *pool, struct pl_term term, struct pl_save *save)
{
	Dwarf_Op ops[1 + 2 * PL_MOST_LOADS] = { { DW_OP_bregx, term.origin,
						  (Dwarf_Word)term.offsets[0] } };

	save->nr_ops = 1;
	save->operand = (int32_t)pool->ops.count;
	for (int i = 1; i <= term.nr_loads; i++) {
		ops[save->nr_ops++] = (Dwarf_Op){ DW_OP_deref };
		ops[save->nr_ops++] = (Dwarf_Op){ DW_OP_plus_uconst, (Dwarf_Word)term.offsets[i] };
	}
	return pl_vec_append(&pool->ops, ops, save->nr_ops);
}

static int add_save(struct pl_rule_pool *pool, const struct pl_way_out *way, uint8_t number,
		    struct pl_rule *rule)
{
	struct pl_term term = way->registers[number], cfa = way->registers[PL_SP_REGISTER];
	struct pl_save save = { number };

	if (!pl_term_is_known(term) ||
	    (term.origin == number && !term.nr_loads && !term.offsets[0]))
		return 0;
	if (!cfa.nr_loads && term.origin == cfa.origin && term.nr_loads == 1 && !term.offsets[1]) {
		save.operand = (int32_t)((int64_t)term.offsets[0] - cfa.offsets[0]);
	} else {
		PL_TRY(add_expression(pool, term, &save));
		save.is_value = true;
		rule->kind = PL_RULE_GENERAL;
	}
	rule->nr_saves++;
	return pl_vec_push(&pool->saves, save);
}

static int compile(struct pl_rule_pool *pool, const struct pl_way_out *way, struct pl_rule *rule)
{
	struct pl_term cfa = way->registers[PL_SP_REGISTER];

	*rule = (struct pl_rule){ .kind = cfa.nr_loads ? PL_RULE_GENERAL : PL_RULE_PLAIN,
				  .return_register = PL_PC_REGISTER,
				  .first_save = (uint32_t)pool->saves.count,
				  .cfa = { (uint8_t)cfa.origin, .operand = cfa.offsets[0] } };
	if (cfa.nr_loads)
		PL_TRY(add_expression(pool, cfa, &rule->cfa));
	for (uint8_t number = 0; number < PL_NR_REGISTERS; number++)
		if (pl_kept_registers >> number & 1)
			PL_TRY(add_save(pool, way, number, rule));
	return add_save(pool, way, PL_PC_REGISTER, rule);
}

void pl_derive_rule(struct pl_unwinder *unwinder, pid_t pid, uint32_t id, bool after_call)
{
	struct pl_site *site = &unwinder->sites.items[id - 1];
	struct module_text text = { { view }, &pl_module_at(unwinder, site->key.module_id)->code };
	pl_autovec pl_peek_plan plan = { 0 };
	struct pl_way_out way;
	struct pl_rule rule;

	if (text.code->kind == PL_CODE_ANONYMOUS) {
		text.peeks = &unwinder->code_peeks;
		pl_peeks_begin(text.peeks, pid, &plan);
	}

	int found = pl_find_way_out(&text.text, site->key.offset + after_call, after_call, &way);

	site->lacks_given_rule = true;
	if (found > 0 && compile(&unwinder->rules, &way, &rule) == 0)
		site->rule = rule;
	else if (found)
		unwinder->out_of_memory = true;
}

bool pl_body_may_have_site(struct pl_unwinder *unwinder, struct pl_code_place start, uint32_t site)
{
	struct pl_code_place place = unwinder->sites.items[site - 1].key;
	struct module_text text = { { view }, &pl_module_at(unwinder, start.module_id)->code };
	struct pl_known_body *known = pl_map_get(&unwinder->bodies, start);

	if (!known || (!known->body.blocks.count &&
		       pl_find_body(&text.text, start.offset, &known->body) != 0)) {
		unwinder->out_of_memory = true;
		return false;
	}
	return known->body.is_open ||
	       (place.module_id == start.module_id && pl_body_may_hold(&known->body, place.offset));
}
