#include "unwind/derived.h"

#include <dwarf.h>

#include "base/clock.h"
#include "instructions/way_out.h"
#include "unwind/memory.h"
#include "unwind/search.h"

#define PAGE 4096
#define WATCHED_BYTES 64
#define WATCH_PERIOD_NS (4 * NS_PER_MS)
#define LARGEST_DISPATCHER                                                    \
	1024 /* of the compiled functions that may end by jumping to assembly \
	      */
#define LARGEST_ASSEMBLY (64 << 10)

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

/* Of the code after a site of a JIT. 0 if it cannot be read. */
static uint32_t hash_code(pid_t pid, uint64_t address)
{
	uint8_t code[WATCHED_BYTES];
	ssize_t size = pl_read_memory_up_to(pid, address, code, sizeof(code));

	return size > 0 ? (uint32_t)pl_hash(code, (size_t)size) | 1 : 0;
}

/* Nothing tells us when a JIT writes over its code. */
bool pl_wants_derived_rule(struct pl_unwinder *unwinder, pid_t pid, uint32_t id)
{
	struct pl_site *site = &unwinder->sites.items[id - 1];

	if (pl_module_at(unwinder, site->key.module_id)->code.kind != PL_CODE_ANONYMOUS)
		return !site->lacks_given_rule;

	uint16_t round = (uint16_t)(pl_now_ns() / WATCH_PERIOD_NS);

	if (site->lacks_given_rule && site->watched_round == round)
		return false;
	site->watched_round = round;

	uint32_t hash = hash_code(pid, site->key.offset) ?: site->code_hash;

	if (site->lacks_given_rule && hash == site->code_hash)
		return false;
	site->code_hash = hash;
	site->rule.kind = PL_RULE_NONE;
	site->return_kind = PL_UNEXAMINED;
	site->last_caller = 0;
	return true;
}

/*
 * A jump through a register may lead anywhere. But in a compiled function of some size it is a
 * switch, and in assembly it mostly stays within the code that follows.
 */
static enum pl_call_fit fit_of_open_body(struct pl_unwinder *unwinder, struct pl_code_place start,
					 struct pl_code_place place)
{
	struct pl_function function =
		pl_function_in(&(struct pl_search){ unwinder },
			       pl_module_at(unwinder, start.module_id), start.offset);

	if (function.code)
		return function.size > LARGEST_DISPATCHER ? PL_MISFITS : PL_MAY_FIT;
	return place.module_id == start.module_id &&
			       place.offset - start.offset < LARGEST_ASSEMBLY ?
		       PL_FITS :
		       PL_MAY_FIT;
}

enum pl_call_fit pl_fit_of_call(struct pl_unwinder *unwinder, struct pl_code_place start,
				uint32_t site)
{
	struct pl_code_place place = unwinder->sites.items[site - 1].key;
	struct module_text text = { { view }, &pl_module_at(unwinder, start.module_id)->code };
	struct pl_known_body *known = pl_map_get(&unwinder->bodies, start);

	if (!known || (!known->body.blocks.count &&
		       pl_find_body(&text.text, start.offset, &known->body) != 0)) {
		unwinder->out_of_memory = true;
		return PL_MISFITS;
	}
	if (place.module_id == start.module_id && pl_body_holds(&known->body, place.offset))
		return PL_FITS;
	return known->body.is_open ? fit_of_open_body(unwinder, start, place) : PL_MISFITS;
}
