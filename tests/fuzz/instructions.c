/* The bytes are a function. The first two choose where in it a thread stands, and how. */
#include "fuzz.h"
#include "instructions/body.h"
#include "instructions/way_out.h"

struct code {
	struct pl_text text;
	struct input bytes;
};

static const uint8_t *view(const struct pl_text *text, uint64_t address, size_t *size)
{
	struct input bytes = container_of(text, struct code, text)->bytes;

	*size = pl_min(*size, pl_minus(bytes.left, address));
	return *size ? bytes.at + address : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct code code = { { view }, { data, size } };
	uint64_t start = take_number(&code.bytes, 1);
	bool after_call = take_number(&code.bytes, 1) & 1;
	struct pl_instruction first = pl_decode_at(&code.text, start);
	struct pl_body body = { 0 };
	struct pl_way_out way;

	REQUIRE(first.size <= pl_minus(code.bytes.left, start));
	REQUIRE(first.size || first.control == PL_DEAD_END);
	if (pl_find_way_out(&code.text, start, after_call, &way) == 1)
		REQUIRE(pl_term_is_known(way.registers[PL_SP_REGISTER]) &&
			pl_term_is_known(way.registers[PL_PC_REGISTER]));
	REQUIRE(pl_find_body(&code.text, start, &body) == 0);
	REQUIRE(!first.size || pl_body_holds(&body, start));
	pl_vec_free(&body.blocks);
	return 0;
}
