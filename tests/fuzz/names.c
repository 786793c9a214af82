/* The first byte chooses what the rest is: one of the things that give names to code. */
#include "fuzz.h"
#include "symbols/demangle.h"
#include "symbols/go_table.h"
#include "symbols/source.h"
#include "symbols/table.h"
#include "unwind/loaded_elf.h"
#include "unwind/maps.h"

#define BASE 0x10000

static void check_table(struct pl_symbol_table *table)
{
	pl_vec_for_each(symbol, &table->symbols)
		if (symbol->name)
			fwrite(symbol->name, 1, symbol->length, nowhere());
	pl_symbols_free(table);
}

static void check_go_places(const struct pl_go_table *table)
{
	for (uint64_t offset = 0; offset < 4096; offset += 61) {
		struct pl_go_place place = pl_find_go_place(table, table->text + offset);

		fprintf(nowhere(), "%s %s %s", place.name ?: "", place.file ?: "",
			place.line_file ?: "");
	}
}

/* That includes MiniDebugInfo, and the search for Go's table. */
static void read_elf(struct pl_file_bytes file)
{
	struct pl_code code = { PL_CODE_FILE, "/nonexistent/module", file };
	struct pl_symbol_table table = { 0 };
	struct pl_elf elf;

	REQUIRE(pl_elf_open(&elf, &code) == 0 && pl_read_elf_symbols(&table, &elf) == 0);

	struct pl_go_table go_table = pl_find_go_table(&elf);

	check_go_places(&go_table);
	check_table(&table);
	pl_elf_function_at(&elf, 0x1000);
	pl_elf_close(&elf);
	pl_file_bytes_close(&file);
}

static void as_elf(struct input input)
{
	struct pl_file_bytes file = { 0 };

	if (input.left && pl_file_bytes_from_memory(&file, input.at, input.left))
		read_elf(file);
}

struct memory {
	struct pl_loaded_memory reader;
	struct input bytes;
};

static bool read_memory(const struct pl_loaded_memory *reader, uint64_t address, void *to,
			size_t size)
{
	struct input bytes = container_of(reader, struct memory, reader)->bytes;

	return address - BASE <= bytes.left && size <= bytes.left - (address - BASE) &&
	       memcpy(to, bytes.at + (address - BASE), size);
}

static void as_loaded_elf(struct input input)
{
	struct memory memory = { { read_memory }, input };
	struct pl_file_bytes file;

	if (pl_copy_loaded_elf(&memory.reader, BASE, 1 << 20, &file))
		read_elf(file);
}

static void as_go_table(struct input input)
{
	struct pl_go_table table =
		pl_parse_go_table((struct pl_go_bytes){ input.at, input.left }, BASE);

	check_go_places(&table);
}

static void as_jit_dump(struct input input)
{
	struct pl_symbol_table table = { 0 };

	REQUIRE(pl_parse_jit_dump(&table, (const char *)input.at, input.left, &(size_t){ 0 }) == 0);
	check_table(&table);
}

static void as_symbol(struct input input)
{
	pl_autofree char *symbol = strndup((const char *)input.at, input.left);

	REQUIRE(symbol);
	free(pl_demangle(symbol));
}

static void as_source(struct input input)
{
	pl_autovec pl_source_lines lines = { 0 };

	REQUIRE(pl_split_source(&(struct pl_file_bytes){ (char *)input.at, input.left }, &lines) ==
		0);
	pl_source_checksum(&lines);
	REQUIRE(!lines.count || pl_line_checksum(&lines, (uint32_t)lines.count));
	REQUIRE(!pl_line_checksum(&lines, (uint32_t)lines.count + 1));
}

static bool check_mapping(const struct pl_mapping *mapping, bool is_executable, void *data)
{
	REQUIRE(mapping->size && !strchr(mapping->path, '\n'));
	return true;
}

static void as_maps(struct input input)
{
	pl_parse_maps((const char *)input.at, input.left, check_mapping, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const readers[])(struct input) = { as_elf,      as_loaded_elf, as_go_table,
							 as_jit_dump, as_symbol,     as_source,
							 as_maps };
	struct input input = { data, size };
	uint64_t choice = take_number(&input, 1);

	if (size)
		readers[choice % ARRAY_SIZE(readers)](input);
	return 0;
}
