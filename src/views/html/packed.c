#include "views/html/packed.h"

#include <math.h>
#include <perfloom.h>

/* Below this, the code of any difference is a whole number that JavaScript holds exactly. */
#define LARGEST_WHOLE (1LL << 51)

enum {
	UNKNOWN_CODE,
	REAL_CODE,
	FIRST_DIFFERENCE
};

static void put_code(struct pl_packed *column, uint64_t code)
{
	char *start = pl_line_room(&column->line, 10), *to = start;

	if (!start)
		return;
	for (; code >= 0x80; code >>= 7)
		*to++ = (char)(code | 0x80);
	*to++ = (char)code;
	column->line.bytes.count += (size_t)(to - start);
	column->count++;
}

static void put_whole(struct pl_packed *column, int64_t number)
{
	int64_t step = number - column->last;

	put_code(column, FIRST_DIFFERENCE + (uint64_t)(step < 0 ? -2 * step - 1 : 2 * step));
	column->last = number;
}

void pl_pack_real(struct pl_packed *column, double number)
{
	if (isnan(number)) {
		put_code(column, UNKNOWN_CODE);
	} else if (number >= 0 && number < LARGEST_WHOLE && number == floor(number)) {
		put_whole(column, (int64_t)number);
	} else {
		put_code(column, REAL_CODE);
		pl_line_add(&column->line, (const char *)&number, sizeof(number));
	}
}

void pl_pack_number(struct pl_packed *column, uint64_t number)
{
	if (number < LARGEST_WHOLE)
		put_whole(column, (int64_t)number);
	else
		pl_pack_real(column, number == PERFLOOM_UNKNOWN ? NAN : (double)number);
}

double *pl_unpack(const struct pl_packed *column)
{
	double *cells =
		column->line.lacked_memory ? NULL : calloc(column->count + 1, sizeof(*cells));
	const unsigned char *from = (const unsigned char *)column->line.bytes.items;
	int64_t last = 0;

	for (size_t i = 0; cells && i < column->count; i++) {
		uint64_t code = 0;
		int shift = 0;

		do {
			code |= (uint64_t)(*from & 0x7f) << shift;
			shift += 7;
		} while (*from++ & 0x80);
		if (code == UNKNOWN_CODE) {
			cells[i] = NAN;
		} else if (code == REAL_CODE) {
			memcpy(&cells[i], from, sizeof(double));
			from += sizeof(double);
		} else {
			int64_t half = (int64_t)((code - FIRST_DIFFERENCE) / 2);

			last += code % 2 ? -half - 1 : half;
			cells[i] = (double)last;
		}
	}
	return cells;
}

void pl_packed_free(struct pl_packed *column)
{
	pl_line_free(&column->line);
	*column = (struct pl_packed){ 0 };
}
