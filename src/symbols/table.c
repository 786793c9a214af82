#include "symbols/table.h"

#include "symbols/mini_debug.h"

int pl_symbols_add(struct pl_symbol_table *table, uint64_t start, uint64_t size,
		   struct pl_symbol symbol)
{
	PL_TRY(pl_vec_push(&table->symbols, symbol));
	return pl_vec_push(&table->ranges,
			   (struct pl_range){ start, start + size, table->symbols.count - 1 });
}

void pl_symbols_free(struct pl_symbol_table *table)
{
	elf_end(pl_steal(&table->mini_debug));
	pl_vec_free(&table->ranges);
	pl_vec_free(&table->symbols);
	pl_vec_free(&table->written);
	for (size_t i = 0; i < ARRAY_SIZE(table->files); i++)
		pl_file_bytes_close(&table->files[i]);
}

/* Of aliases, people know malloc and not __libc_malloc, and free and not cfree. */
static const struct pl_symbol *plainer(const struct pl_symbol *a, const struct pl_symbol *b)
{
	if (!a || !b->name)
		return a ?: b->name ? b : NULL;

	int order = pl_compare(strspn(a->name, "_"), strspn(b->name, "_")) ?:
			    a->is_local - b->is_local			   ?:
			    pl_compare(a->length, b->length)		   ?:
			    memcmp(a->name, b->name, a->length);

	return order <= 0 ? a : b;
}

const struct pl_symbol *pl_find_symbol(const struct pl_symbol_table *table, uint64_t address,
				       uint64_t function_start)
{
	const struct pl_range *holder = pl_ranges_find(&table->ranges, address);
	const struct pl_range *last = holder ?: pl_ranges_floor(&table->ranges, address);
	const struct pl_symbol *best = NULL;

	if (!last || (!holder && pl_max(last->reach, function_start) > last->start))
		return NULL;
	for (size_t i = (size_t)(last - table->ranges.items) + 1;
	     i-- && table->ranges.items[i].start == last->start;)
		if (!holder || table->ranges.items[i].end > address)
			best = plainer(best, &table->symbols.items[table->ranges.items[i].value]);
	return best;
}

static bool is_code(const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
}

static int read_section(struct pl_symbol_table *table, Elf *elf, Elf_Data *entries, size_t names)
{
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		const char *name = is_code(&entry) ? elf_strptr(elf, names, entry.st_name) : NULL;

		/* Arm's $x and $d are no functions: they tell code from data. */
		if (name && name[0] && name[0] != '$')
			PL_TRY(pl_symbols_add(
				table, entry.st_value, entry.st_size,
				(struct pl_symbol){ name, strcspn(name, "@"),
						    GELF_ST_BIND(entry.st_info) == STB_LOCAL }));
	}
	return 0;
}

static int read_file(struct pl_symbol_table *table, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			PL_TRY(read_section(table, elf, elf_getdata(section, NULL),
					    header.sh_link));
		else if (header.sh_flags & SHF_EXECINSTR)
			PL_TRY(pl_symbols_add(table, header.sh_addr, 0, (struct pl_symbol){ 0 }));
	}
	return 0;
}

int pl_read_elf_symbols(struct pl_symbol_table *table, struct pl_elf *elf)
{
	PL_TRY(read_file(table, elf->elf));
	PL_TRY(read_file(table, pl_elf_debug_file(elf)));
	if (!pl_elf_debug_file(elf) && pl_unpack_mini_debug(elf->elf, &table->files[0]))
		table->mini_debug = elf_memory(table->files[0].bytes, table->files[0].size);
	PL_TRY(read_file(table, table->mini_debug));
	pl_ranges_sort(&table->ranges);
	return 0;
}
