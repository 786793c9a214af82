/*
 * Call frame rules, compiled from libdw's: for one instruction, how to get the caller's registers.
 * They are relative to the CFA, which is the stack pointer before the call.
 */
#pragma once

#include "unwind/frame.h"
#include "unwind/module.h"

enum pl_rule_kind {
	PL_RULE_NONE,
	PL_RULE_OUTERMOST,
	PL_RULE_PLAIN,	 /* the CFA is a register plus a constant, and registers lie beside it */
	PL_RULE_GENERAL, /* it has expressions */
};

/* Where one register of the caller is. */
struct pl_save {
	uint8_t number;
	bool is_value;	 /* the expression gives the value, and not its address */
	uint16_t nr_ops; /* 0 if it lies at the CFA plus `operand` */
	int32_t operand; /* else the index of the first operation */
};

struct pl_rule {
	uint8_t kind;
	bool is_signal; /* the "caller" is what a signal interrupted */
	uint8_t return_register;
	uint8_t nr_saves;
	uint32_t first_save;
	struct pl_save cfa; /* register `number` plus `operand`, or an expression */
};

/* What the rules refer to. All zeros is an empty one. */
struct pl_rule_pool {
	PL_VEC(struct pl_save) saves;
	PL_VEC(Dwarf_Op) ops;
};

/* Gives 0, also where there is no rule, or -ENOMEM. The module has to be loaded. */
int pl_rule_compile(struct pl_rule_pool *pool, struct pl_module *module, uint64_t offset,
		    struct pl_rule *rule);

/* False if it takes a word of the stack that is not to be had. */
bool pl_rule_cfa(const struct pl_rule_pool *pool, const struct pl_rule *rule,
		 const struct pl_frame *frame, uint64_t *cfa);

/* Whether the CFA is kept below the stack pointer, where no copy of a stack starts. */
bool pl_rule_reads_below_stack(const struct pl_rule_pool *pool, const struct pl_rule *rule);

/* Makes the frame that of its caller. Leaves it alone if the stack does not reach that far. */
bool pl_rule_apply(const struct pl_rule_pool *pool, const struct pl_rule *rule,
		   struct pl_frame *frame);

void pl_rule_pool_free(struct pl_rule_pool *pool);
