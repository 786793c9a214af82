/*
 * Decodes a machine instruction as far as unwinding needs it: where control goes next, and what
 * happens to the general registers. Those have DWARF's numbers.
 */
#pragma once

#include "base/arch.h"
#include "base/util.h"

#define PL_LONGEST_INSTRUCTION 15

enum pl_control {
	PL_DEAD_END, /* a trap, or bytes that are no instruction */
	PL_GOES_ON,
	PL_FORKS, /* to the target, or on */
	PL_JUMPS,
	PL_JUMPS_ANYWHERE,
	PL_JUMPS_TO_FUNCTION, /* through a slot at a fixed address, as a PLT entry does */
	PL_CALLS,
	PL_RETURNS,
};

/* A transfer of 64 bits that involves the address `base` plus `offset`. */
struct pl_move {
	enum {
		PL_SET,	  /* The register gets the address. */
		PL_LOAD,  /* It gets the word there. */
		PL_STORE, /* It goes there. PL_PC_REGISTER stands for any other value. */
	} kind;
	uint8_t number, base;
	int32_t offset;
};

/* A return, and a jump to a function, have the moves that give the PC its value in the caller. */
struct pl_instruction {
	enum pl_control control;
	uint8_t size, nr_moves;
	uint64_t target;
	struct pl_move moves[3];
	uint32_t spoiled; /* a bit for each register that then gets some other value */
};

/* The bytes are untrusted. */
struct pl_instruction pl_decode(const uint8_t *code, size_t size, uint64_t address);

/* A bit for each register that a function has to give back unchanged, but for the stack pointer. */
extern const uint32_t pl_kept_registers;

/* How many bytes a call puts on the stack. */
extern const int32_t pl_pushed_by_call;

static inline void pl_add_move(struct pl_instruction *instruction, struct pl_move move)
{
	instruction->moves[instruction->nr_moves++] = move;
}

/* Where instructions come from. */
struct pl_text {
	/* Gives the bytes at an address, and lowers `*size` to what there is. NULL if none. */
	const uint8_t *(*view)(const struct pl_text *text, uint64_t address, size_t *size);
};

static inline struct pl_instruction pl_decode_at(const struct pl_text *text, uint64_t address)
{
	size_t size = PL_LONGEST_INSTRUCTION;
	const uint8_t *code = text->view(text, address, &size);

	return code ? pl_decode(code, size, address) : (struct pl_instruction){ PL_DEAD_END };
}
