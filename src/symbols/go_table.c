#include "symbols/go_table.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The numbers of 32 bits that follow a function's address in its record. */
enum field {
	NAME = 0,
	FILE_VALUES = 4,
	LINE_VALUES = 5,
	UNIT = 7,
};

static struct pl_go_bytes skip(struct pl_go_bytes bytes, uint64_t count)
{
	count = pl_min(count, bytes.size);
	return (struct pl_go_bytes){ bytes.at ? bytes.at + count : NULL, bytes.size - count };
}

/* 0 past the end. */
static uint64_t number_at(struct pl_go_bytes bytes, uint64_t offset, size_t size)
{
	uint64_t number = 0;

	bytes = skip(bytes, offset);
	if (bytes.size >= size && bytes.at)
		memcpy(&number, bytes.at, size);
	return number;
}

static const char *text_at(struct pl_go_bytes bytes, uint64_t offset)
{
	bytes = skip(bytes, offset);
	return bytes.at && memchr(bytes.at, 0, bytes.size) ? (const char *)bytes.at : NULL;
}

/* The header has the magic number, two zeros, the sizes of an instruction and a word, and words. */
struct pl_go_table pl_parse_go_table(struct pl_go_bytes bytes, uint64_t text)
{
	uint64_t magic = number_at(bytes, 0, 6);
	bool is_old = magic == MAGIC_1_16;
	struct pl_go_table table = { is_old		     ? 0 :
				     number_at(bytes, 24, 8) ?:
							       text,
				     number_at(bytes, 8, 8), is_old ? 8 : 4,
				     (uint8_t)number_at(bytes, 6, 1) };
	struct pl_go_bytes *parts[] = { &table.names, &table.units, &table.files, &table.values,
					&table.functions };

	if ((!is_old && magic != MAGIC_1_18 && magic != MAGIC_1_20) || number_at(bytes, 7, 1) != 8)
		return (struct pl_go_table){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = skip(bytes, number_at(bytes, (is_old ? 24 : 32) + 8 * i, 8));
	if (table.nr_functions >= table.functions.size / (2 * table.field_size) ||
	    (!is_old && !table.text))
		return (struct pl_go_table){ 0 };
	return table;
}

/* The list has an address and the offset of a record for each function, and then the end. */
static uint64_t start_of(const struct pl_go_table *table, size_t index)
{
	return table->text +
	       number_at(table->functions, 2 * index * table->field_size, table->field_size);
}

static uint32_t take_varint(struct pl_go_bytes *bytes)
{
	uint32_t number = 0;

	for (int shift = 0; shift < 32; shift += 7) {
		uint32_t byte = (uint32_t)number_at(*bytes, 0, 1);

		*bytes = skip(*bytes, 1);
		number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

/* A series of values has pairs of a change and a length. Gives UINT32_MAX if it has none there. */
static uint32_t value_at(const struct pl_go_table *table, uint32_t series, uint64_t distance)
{
	struct pl_go_bytes bytes = skip(table->values, series);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; series && bytes.size;) {
		uint32_t change = take_varint(&bytes);

		if (!change && end)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)take_varint(&bytes) * table->step;
		if (distance < end)
			return value;
	}
	return UINT32_MAX;
}

static uint32_t field_of(struct pl_go_bytes record, enum field field)
{
	return (uint32_t)number_at(record, 4 * (uint64_t)field, 4);
}

static const char *file_at(const struct pl_go_table *table, struct pl_go_bytes record,
			   uint64_t distance)
{
	uint32_t index = value_at(table, field_of(record, FILE_VALUES), distance);

	if (index == UINT32_MAX)
		return NULL;
	return text_at(table->files,
		       number_at(table->units, 4 * ((uint64_t)field_of(record, UNIT) + index), 4));
}

struct pl_go_place pl_find_go_place(const struct pl_go_table *table, uint64_t address)
{
	size_t low = 0, high = table->nr_functions;

	if (!high || address < start_of(table, 0) || address >= start_of(table, high))
		return (struct pl_go_place){ 0 };
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(start_of(table, middle) <= address ? &low : &high) = middle;
	}

	size_t size = table->field_size;
	struct pl_go_bytes record = skip(
		skip(table->functions, number_at(table->functions, (2 * low + 1) * size, size)),
		size);
	uint64_t distance = address - start_of(table, low);
	uint32_t line = value_at(table, field_of(record, LINE_VALUES), distance);

	return (struct pl_go_place){ text_at(table->names, field_of(record, NAME)),
				     file_at(table, record, 0), file_at(table, record, distance),
				     line == UINT32_MAX ? 0 : line };
}

/* What the loader will put at an address of a program that can be moved, or 0. */
static uint64_t relocated_value(Elf *elf, uint64_t address)
{
	Elf_Data *data =
		elf_getdata(pl_section(elf, ".rela.dyn") ?: pl_section(elf, ".rela"), NULL);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(data, i, &relocation); i++)
		if (relocation.r_offset == address)
			return (uint64_t)relocation.r_addend;
	return 0;
}

/* With no C code in the program, Go's functions fill .text, which then tells where they start. */
static struct pl_go_table parse_at(Elf *elf, struct pl_go_bytes bytes, uint64_t address)
{
	struct pl_go_table table = pl_parse_go_table(bytes, 0);
	GElf_Shdr text;

	if (!table.nr_functions)
		table = pl_parse_go_table(bytes, relocated_value(elf, address + 24));
	if (table.nr_functions || !gelf_getshdr(pl_section(elf, ".text"), &text))
		return table;
	table = pl_parse_go_table(bytes, text.sh_addr);
	if (text.sh_addr + text.sh_size - start_of(&table, table.nr_functions) > 64)
		table.nr_functions = 0;
	return table;
}

/* The system's linker may merge the table into a larger section. */
struct pl_go_table pl_find_go_table(const struct pl_elf *elf)
{
	Elf_Scn *section = pl_section(elf->elf, ".gopclntab")			  ?:
				   pl_section(elf->elf, ".data.rel.ro.gopclntab") ?:
				   pl_section(elf->elf, ".go.buildinfo") ?
				   pl_section(elf->elf, ".data.rel.ro") :
				   NULL;
	struct pl_go_table table = { 0 };
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return table;

	struct pl_go_bytes bytes = { pl_code_bytes(elf->code, header.sh_offset, header.sh_size),
				     header.sh_size };

	for (uint64_t at = 0, tries = 0;
	     bytes.at && at < bytes.size && !table.nr_functions && tries < 16; at += 8) {
		if (!pl_parse_go_table(skip(bytes, at), 1).nr_functions)
			continue;
		table = parse_at(elf->elf, skip(bytes, at), header.sh_addr + at);
		tries++;
	}
	return table;
}
