#include "instructions/decode.h"

/* In most fields this is the register that reads as zero, and in the others the stack pointer. */
#define ZERO 31

const uint32_t pl_kept_registers = 0x3ff80000; /* x19 to x29 */
const int32_t pl_pushed_by_call = 0;

static uint32_t field(uint32_t word, int lowest, int count)
{
	return word >> lowest & ((1U << count) - 1);
}

static int32_t signed_field(uint32_t word, int lowest, int count)
{
	return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

static void spoil(struct pl_instruction *to, uint32_t number)
{
	to->spoiled |= number == ZERO ? 0 : 1U << number;
}

static void branch(struct pl_instruction *to, enum pl_control control, int32_t instructions)
{
	to->control = control;
	to->target += (uint64_t)((int64_t)instructions * 4);
}

static void describe_branch(uint32_t word, struct pl_instruction *to)
{
	if ((word & 0x7c000000) == 0x14000000) { /* B, BL */
		branch(to, word >> 31 ? PL_CALLS : PL_JUMPS, signed_field(word, 0, 26));
	} else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) { /* CBZ, B.cond */
		branch(to, PL_FORKS, signed_field(word, 5, 19));
	} else if ((word & 0x7e000000) == 0x36000000) { /* TBZ */
		branch(to, PL_FORKS, signed_field(word, 5, 14));
	} else if ((word & 0xfefff000) == 0xd63f0000) { /* BLR */
		to->control = PL_CALLS;
	} else if ((word & 0xfefff000) == 0xd61f0000) { /* BR */
		to->control = PL_JUMPS_ANYWHERE;
	} else if ((word & 0xfffff000) == 0xd65f0000) { /* RET; RETAA has 31 for its register */
		to->control = PL_RETURNS;
		pl_add_move(to, (struct pl_move){
					PL_SET, PL_PC_REGISTER,
					(uint8_t)pl_min(field(word, 5, 5), PL_LINK_REGISTER) });
	} else if ((word & 0xffe0001f) == 0xd4000001) { /* SVC */
		spoil(to, 0);
	} else if ((word & 0xffe00000) == 0xd5200000) { /* MRS */
		spoil(to, field(word, 0, 5));
	} else if (word >> 24 != 0xd5) {
		to->control = PL_DEAD_END;
	}
}

/* A load or store of one or two registers, at a base register plus a constant. */
struct access {
	bool is_vector, is_load, is_word; /* of 64 bits */
	uint8_t count, numbers[2], base;
	int32_t offset, step; /* The base then moves by `step`. */
};

static void describe_access(struct access access, struct pl_instruction *to)
{
	/* The base may be one of the registers that are loaded, and then comes last. */
	int first = access.count == 2 && access.numbers[0] == access.base;

	for (int i = 0; !access.is_vector && i < access.count; i++) {
		uint8_t number = access.numbers[i ^ first];

		if (access.is_load && (!access.is_word || number == ZERO))
			spoil(to, number);
		else if (access.is_word)
			pl_add_move(to, (struct pl_move){ access.is_load ? PL_LOAD : PL_STORE,
							  number == ZERO ? PL_PC_REGISTER : number,
							  access.base,
							  access.offset + 8 * (i ^ first) });
	}
	if (access.step)
		pl_add_move(to, (struct pl_move){ PL_SET, access.base, access.base, access.step });
}

static void describe_memory(uint32_t word, struct pl_instruction *to)
{
	struct access access = { .is_vector = field(word, 26, 1),
				 .is_load = field(word, 22, 2),
				 .is_word = word >> 30 == 3 && !field(word, 23, 1),
				 .count = 1,
				 .numbers = { field(word, 0, 5), field(word, 10, 5) },
				 .base = field(word, 5, 5) };
	bool is_prefetch = word >> 30 == 3 && field(word, 22, 2) == 2;
	uint32_t mode = 0; /* 1 moves the base after the access, and 3 before it. */

	if (field(word, 27, 3) == 5) { /* LDP, STP */
		mode = field(word, 23, 2);
		access.count = 2;
		access.is_load = field(word, 22, 1);
		access.is_word = word >> 30 == 2;
		access.offset =
			signed_field(word, 15, 7) * (4 << (word >> (access.is_vector ? 30 : 31)));
	} else if (field(word, 27, 3) == 7 && is_prefetch) {
		return;
	} else if ((word & 0x3b000000) == 0x39000000) { /* LDR, STR with an unsigned offset */
		access.offset = (int32_t)field(word, 10, 12) * 8;
	} else if ((word & 0x3b200000) == 0x38000000) { /* the same with a signed one */
		mode = field(word, 10, 2);
		access.offset = signed_field(word, 12, 9);
	} else if (access.is_vector) { /* LD1 and its kin may move the base. */
		to->spoiled = (word & 0xbe800000) == 0x0c800000 ? 1U << access.base : 0;
		return;
	} else { /* All but a store with an index may write their first register. */
		if ((word & 0x3be00c00) != 0x38200800)
			spoil(to, access.numbers[0]);
		return;
	}
	access.step = mode & 1 ? access.offset : 0;
	access.offset = mode == 1 ? 0 : access.offset;
	describe_access(access, to);
}

static void describe_arithmetic(uint32_t word, struct pl_instruction *to)
{
	uint8_t result = field(word, 0, 5), source = field(word, 5, 5), last = field(word, 16, 5);
	int32_t constant = (int32_t)field(word, 10, 12) << (12 * field(word, 22, 1));
	bool may_set_sp = (word & 0x3f800000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
			  ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3);

	if ((word & 0xbf800000) == 0x91000000) /* ADD, SUB with a constant */
		pl_add_move(to, (struct pl_move){ PL_SET, result, source,
						  field(word, 30, 1) ? -constant : constant });
	else if ((word & 0xffe0ffe0) == 0xaa0003e0 && result != ZERO && last != ZERO) /* MOV */
		pl_add_move(to, (struct pl_move){ PL_SET, result, last });
	else if (may_set_sp)
		to->spoiled = 1U << result;
	else if ((word & 0x3fe00000) != 0x3a400000) /* CCMP has flags in that field. */
		spoil(to, result);
}

static void describe_vector(uint32_t word, struct pl_instruction *to)
{
	bool converts = (word & 0x5f20fc00) == 0x1e200000 && field(word, 17, 2) != 1 &&
			field(word, 16, 3) != 7; /* FMOV and FCVT to a general register */

	if ((word & 0xffa0f800) == 0x04205000) /* ADDVL, ADDPL */
		to->spoiled = 1U << field(word, 0, 5);
	else if (converts || (word & 0xbfe0ec00) == 0x0e002c00 /* UMOV, SMOV */ ||
		 (word & 0xff20e000) == 0x0420e000 /* CNTD, INCD and their kin */)
		spoil(to, field(word, 0, 5));
}

struct pl_instruction pl_decode(const uint8_t *code, size_t size, uint64_t address)
{
	struct pl_instruction instruction = { PL_GOES_ON, 4, .target = address };
	uint32_t word = 0;

	if (size >= sizeof(word) && address % sizeof(word) == 0)
		memcpy(&word, code, sizeof(word));
	if (word >> 16 == 0)
		return (struct pl_instruction){ PL_DEAD_END };
	if (field(word, 26, 3) == 5)
		describe_branch(word, &instruction);
	else if ((word & 0x0a000000) == 0x08000000)
		describe_memory(word, &instruction);
	else if (field(word, 26, 3) == 4 || field(word, 25, 3) == 5)
		describe_arithmetic(word, &instruction);
	else
		describe_vector(word, &instruction);
	return instruction;
}
