/* The body of a function: all code that its first instruction leads to, but for what it calls. */
#pragma once

#include "base/vec.h"
#include "instructions/decode.h"

struct pl_body {
	PL_VEC(struct pl_block { uint64_t start, end; }) blocks;
	bool is_open; /* It may lead anywhere else too, as by a jump through a register. */
};

/* Fails only for lack of memory. Free the blocks in any case. */
int pl_find_body(const struct pl_text *text, uint64_t start, struct pl_body *body);

bool pl_body_holds(const struct pl_body *body, uint64_t address);
