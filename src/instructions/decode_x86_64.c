#include "instructions/decode.h"

/* The registers as instructions number them. */
enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R11 = 11,
	NO_BASE = 16
};

static const uint8_t dwarf_number[16] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

const uint32_t pl_kept_registers = 0xf048; /* %rbx, %rbp, and %r12 to %r15 */
const int32_t pl_pushed_by_call = 8;

/*
 * What follows each opcode of the one-byte map, and of the map after 0x0f:
 *   . nothing   m ModRM   b a byte   w two bytes   e three   z two or four   v up to eight
 *   o an address   B, Z ModRM and then b or z   t the same for TEST alone   x it is invalid
 */
/* clang-format off */
static const char operands[2][257] = {
	"mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
	"xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZbB...." "bbbbbbbbbbbbbbbb"
	"BZxBmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.xxBZe.xxxxxx" "mmmmxxx.mmmmmmmm" "bbbbxxxxzzxbxxxx" "xxxxx.tt......mm",

	"mmmmx.xxxxxxxm.B" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "x.x.xxxxxxxxxxxx"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
	"zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmmmmmmmmxBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx",
};

/*
 * The general registers that they write; a capital is the form for bytes:
 *   r ModRM's reg   m ModRM's r/m   x both   o the one in the opcode   a %rax   c %rcx
 *   d %rax and %rdx   s those of string instructions   ? it depends
 */
static const char results[2][257] = {
	"MmRraa..MmRraa.." "MmRraa..MmRraa.." "MmRraa..MmRraa.." "MmRraa.........."
	"................" "................" "...r.....r.rssss" "................"
	"??.?..XxMmRrmr.m" "????????ad.....a" "aa..ssss..ssssss" "OOOOOOOOoooooooo"
	"Mm....Mm........" "MmMm...a.......a" "ccc............." "......??......??",

	"m?...?.........." "................" "............rr.." ".d.d............"
	"rrrrrrrrrrrrrrrr" "r..............." "................" "..............?."
	"................" "MMMMMMMMMMMMMMMM" "..?.mm.....mmm.r" "??.m..rrr.mmrrrr"
	"Xx...r.?oooooooo" ".......r........" "................" "................",
};
/* clang-format on */

/* The parts of an instruction. */
struct fields {
	const uint8_t *at, *end;
	bool is_bad;

	bool is_short, is_wide; /* Its operands have 16 bits, or 64. */
	bool has_rex, is_vector, has_odd_address;
	uint8_t repeat; /* the prefix 0xf2 or 0xf3 */
	uint8_t map, opcode;
	uint8_t high_reg, high_index, high_base; /* each 0 or 8 */
	uint8_t third;				 /* the register in a VEX prefix */

	uint8_t reg, rm;
	bool is_direct; /* r/m is a register */
	uint8_t base;	/* of an address that is a register plus `offset` */
	bool is_relative;
	int32_t offset;
	int64_t immediate;
};

/* Reads a signed number of up to 8 bytes. */
static int64_t take(struct fields *f, size_t size)
{
	uint64_t value = 0;

	f->is_bad |= size > (size_t)(f->end - f->at);
	if (f->is_bad || !size)
		return 0;
	memcpy(&value, f->at, size);
	f->at += size;
	return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static uint8_t take_byte(struct fields *f)
{
	return (uint8_t)take(f, 1);
}

/* Gives the first byte that is no prefix. */
static uint8_t take_prefixes(struct fields *f)
{
	uint8_t byte;

	while ((byte = take_byte(f)) &&
	       strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", byte)) {
		f->is_short |= byte == 0x66;
		f->has_odd_address |= byte == 0x64 || byte == 0x65 || byte == 0x67;
		f->repeat = byte >= 0xf2 ? byte : f->repeat;
	}
	if ((byte & 0xf0) != 0x40)
		return byte;
	f->has_rex = true;
	f->is_wide = byte & 8;
	f->is_short &= !f->is_wide;
	f->high_reg = (byte & 4) << 1;
	f->high_index = (byte & 2) << 2;
	f->high_base = (byte & 1) << 3;
	return take_byte(f);
}

/* VEX has two or three bytes, and EVEX four. Both store their registers inverted. */
static void take_vector_prefix(struct fields *f, uint8_t first)
{
	uint8_t second = take_byte(f), last = first == 0xc5 ? second : take_byte(f);

	f->is_vector = true;
	f->map = first == 0xc5 ? 1 : second & (first == 0x62 ? 7 : 31);
	f->high_reg = ~second >> 4 & 8;
	f->high_base = first == 0xc5 ? 0 : ~second >> 2 & 8;
	f->third = ~last >> 3 & 15;
	f->repeat = (last & 3) == 2 ? 0xf3 : 0;
	take(f, first == 0x62);
	f->opcode = take_byte(f);
	f->is_bad |= f->map == 0 || f->map == 4 || f->map > 6;
}

static void take_opcode(struct fields *f)
{
	f->opcode = take_prefixes(f);
	if (f->opcode == 0xc4 || f->opcode == 0xc5 || f->opcode == 0x62) {
		take_vector_prefix(f, f->opcode);
	} else if (f->opcode == 0x0f) {
		f->opcode = take_byte(f);
		f->map = f->opcode == 0x38 ? 2 : f->opcode == 0x3a ? 3 : 1;
		f->opcode = f->map > 1 ? take_byte(f) : f->opcode;
	}
}

static void take_modrm(struct fields *f)
{
	uint8_t modrm = take_byte(f), mode = modrm >> 6, base = modrm & 7;
	bool has_index = false;

	f->reg = (modrm >> 3 & 7) | f->high_reg;
	f->rm = base | f->high_base;
	f->is_direct = mode == 3;
	f->is_relative = mode == 0 && base == RBP;
	if (!f->is_direct && base == RSP) {
		uint8_t sib = take_byte(f);

		has_index = ((sib >> 3 & 7) | f->high_index) != RSP;
		base = sib & 7;
	}

	bool has_no_base = mode == 0 && base == RBP;

	f->offset = (int32_t)take(f, mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
	if (!f->is_direct && !has_index && !has_no_base && !f->has_odd_address)
		f->base = base | f->high_base;
}

static size_t immediate_size(const struct fields *f, int form)
{
	size_t word = f->is_short ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
		return word;
	case 'v':
		return f->is_wide ? 8 : word;
	case 'o':
		return 8;
	case 't':
		return (f->reg & 7) > 1 ? 0 : f->opcode == 0xf6 ? 1 : word;
	default:
		return 0;
	}
}

static void take_operands(struct fields *f)
{
	int form = f->map < 2 ? operands[f->map][f->opcode] : f->map == 3 ? 'B' : 'm';

	f->is_bad |= form == 'x';
	if (strchr("mBZt", form))
		take_modrm(f);
	f->immediate = take(f, immediate_size(f, form));
}

static uint32_t bit(unsigned int number)
{
	return 1U << dwarf_number[number];
}

/* Without REX, the byte registers 4 to 7 are %ah to %bh. */
static uint32_t operand_bit(const struct fields *f, unsigned int number, bool is_byte)
{
	return bit(is_byte && !f->has_rex ? number & 3 : number);
}

static uint32_t rm_bit(const struct fields *f, bool is_byte)
{
	return f->is_direct ? operand_bit(f, f->rm, is_byte) : 0;
}

/* For the opcodes with a '?' in `results`. */
static uint32_t special_results(const struct fields *f)
{
	uint32_t rm = rm_bit(f, !(f->opcode & 1)), group = f->reg & 7;

	switch (f->map << 8 | f->opcode) {
	case 0x80 ... 0x83: /* CMP is in this group. */
		return group == 7 ? 0 : rm;
	case 0x90 ... 0x97: /* XCHG with %rax, or NOP */
		return (f->opcode & 7) | f->high_base ?
			       bit(RAX) | bit((f->opcode & 7) | f->high_base) :
			       0;
	case 0xf6 ... 0xf7: /* TEST; NOT and NEG; MUL and DIV */
		return group < 2 ? 0 : group < 4 ? rm : bit(RAX) | bit(RDX);
	case 0xfe ... 0xff: /* INC and DEC */
		return group < 2 ? rm : 0;
	case 0x105: /* SYSCALL */
		return bit(RAX) | bit(RCX) | bit(R11);
	case 0x17e: /* MOVD and MOVQ */
		return f->repeat ? 0 : rm_bit(f, false);
	case 0x1a2: /* CPUID */
		return bit(RAX) | bit(RBX) | bit(RCX) | bit(RDX);
	default: /* XGETBV, RDTSCP, CMPXCHG and their kin */
		return bit(RAX) | bit(RCX) | bit(RDX) | (f->opcode == 0x01 ? 0 : rm);
	}
}

static int result_form(const struct fields *f)
{
	uint8_t opcode = f->opcode;

	if (f->map == 2) /* MOVBE, CRC32 and BMI */
		return opcode < 0xf0 ? '.' : !f->is_vector || opcode != 0xf3 ? 'r' : 'v';
	if (f->map == 3) /* PEXTR, and RORX */
		return opcode >= 0x14 && opcode <= 0x17 ? 'm' : opcode == 0xf0 ? 'r' : '.';
	/* With VEX, the opcodes of CMOV and SETcc work on mask registers. */
	if (f->map > 3 || (f->is_vector && (opcode >> 4 == 4 || opcode >> 4 == 9)))
		return f->map == 1 && opcode == 0x93 ? 'r' : '.';
	return results[f->map][opcode];
}

static uint32_t results_of(const struct fields *f)
{
	int form = result_form(f);
	bool is_byte = form >= 'A' && form <= 'Z';
	bool is_mulx = f->is_vector && f->map == 2 && f->opcode == 0xf6;

	switch (is_byte ? form - 'A' + 'a' : form) {
	case 'r':
		return operand_bit(f, f->reg, is_byte) | (is_mulx ? bit(f->third) : 0);
	case 'm':
		return rm_bit(f, is_byte);
	case 'x':
		return operand_bit(f, f->reg, is_byte) | rm_bit(f, is_byte);
	case 'o':
		return operand_bit(f, (f->opcode & 7) | f->high_base, is_byte);
	case 'v':
		return bit(f->third);
	case 'a':
		return bit(RAX);
	case 'c':
		return bit(RCX);
	case 'd':
		return bit(RAX) | bit(RDX);
	case 's':
		return bit(RAX) | bit(RCX) | bit(RSI) | bit(RDI);
	case '?':
		return special_results(f);
	default:
		return 0;
	}
}

/* A move tells all that there is to know of the instruction's result. */
static void move(struct pl_instruction *to, int kind, uint8_t number, uint8_t base, int64_t offset)
{
	pl_add_move(to, (struct pl_move){ kind, dwarf_number[number], dwarf_number[base],
					  (int32_t)offset });
	to->spoiled = 0;
}

/* `number` is DWARF's in these two. */
static void push(struct pl_instruction *to, uint8_t number)
{
	pl_add_move(to, (struct pl_move){ PL_STORE, number, PL_SP_REGISTER, -8 });
	pl_add_move(to, (struct pl_move){ PL_SET, PL_SP_REGISTER, PL_SP_REGISTER, -8 });
}

static void pop(struct pl_instruction *to, uint8_t number, int32_t more)
{
	pl_add_move(to, (struct pl_move){ PL_LOAD, number, PL_SP_REGISTER });
	if (number != PL_SP_REGISTER)
		pl_add_move(to,
			    (struct pl_move){ PL_SET, PL_SP_REGISTER, PL_SP_REGISTER, 8 + more });
}

static void describe_wide(const struct fields *f, struct pl_instruction *to)
{
	bool has_base = f->base != NO_BASE;

	if (f->opcode == 0x89 && f->is_direct)
		move(to, PL_SET, f->rm, f->reg, 0);
	else if (f->opcode == 0x8b && f->is_direct)
		move(to, PL_SET, f->reg, f->rm, 0);
	else if (f->opcode == 0x89 && has_base)
		move(to, PL_STORE, f->reg, f->base, f->offset);
	else if (f->opcode == 0x8b && has_base)
		move(to, PL_LOAD, f->reg, f->base, f->offset);
	else if (f->opcode == 0x8d && has_base)
		move(to, PL_SET, f->reg, f->base, f->offset);
	else if ((f->opcode == 0x81 || f->opcode == 0x83) && f->is_direct && (f->reg & 7) % 5 == 0)
		move(to, PL_SET, f->rm, f->rm, f->reg & 7 ? -f->immediate : f->immediate);
}

/* CALL, JMP and PUSH with an operand in ModRM. */
static void describe_indirect(const struct fields *f, struct pl_instruction *to)
{
	int group = f->reg & 7;

	if (group == 2) {
		to->control = PL_CALLS;
	} else if (group == 4 && f->is_relative) {
		to->control = PL_JUMPS_TO_FUNCTION;
		pop(to, PL_PC_REGISTER, 0);
	} else if (group == 6) {
		push(to, f->is_direct ? dwarf_number[f->rm] : PL_PC_REGISTER);
	} else if (group > 2) {
		to->control = group == 4 ? PL_JUMPS_ANYWHERE : PL_DEAD_END;
	}
}

static void describe(const struct fields *f, struct pl_instruction *to)
{
	uint8_t in_opcode = dwarf_number[(f->opcode & 7) | f->high_base];

	switch (f->map << 8 | f->opcode) {
	case 0x50 ... 0x57:
		push(to, in_opcode);
		break;
	case 0x58 ... 0x5f:
		pop(to, in_opcode, 0);
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(to, PL_PC_REGISTER);
		break;
	case 0x8f: /* POP to r/m; but AMD's XOP instructions start so too */
		to->control = f->reg & 7 ? PL_DEAD_END : PL_GOES_ON;
		/* fallthrough */
	case 0x9d:
		pl_add_move(to, (struct pl_move){ PL_SET, PL_SP_REGISTER, PL_SP_REGISTER, 8 });
		break;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		to->control = PL_FORKS;
		break;
	case 0xc2 ... 0xc3:
		to->control = PL_RETURNS;
		pop(to, PL_PC_REGISTER, (uint16_t)f->immediate);
		break;
	case 0xc8: /* ENTER */
		push(to, PL_FP_REGISTER);
		move(to, PL_SET, RBP, RSP, 0);
		to->spoiled = bit(RSP);
		break;
	case 0xc9: /* LEAVE */
		move(to, PL_SET, RSP, RBP, 0);
		pop(to, PL_FP_REGISTER, 0);
		break;
	case 0xe8:
		to->control = PL_CALLS;
		break;
	case 0xe9:
	case 0xeb:
		to->control = PL_JUMPS;
		break;
	case 0xff:
		describe_indirect(f, to);
		break;
	default:
		if (f->map == 0 && f->is_wide)
			describe_wide(f, to);
	}
}

struct pl_instruction pl_decode(const uint8_t *code, size_t size, uint64_t address)
{
	struct fields f = { code, code + pl_min(size, PL_LONGEST_INSTRUCTION), .base = NO_BASE };

	take_opcode(&f);
	if (!f.is_bad)
		take_operands(&f);
	if (f.is_bad)
		return (struct pl_instruction){ PL_DEAD_END };

	struct pl_instruction instruction = { PL_GOES_ON, (uint8_t)(f.at - code),
					      .spoiled = results_of(&f) };

	instruction.target = address + instruction.size + (uint64_t)f.immediate;
	if (!f.is_vector)
		describe(&f, &instruction);
	return instruction;
}
