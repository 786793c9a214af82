/* Names from ELF symbol tables, and the bounds of functions that have none from .eh_frame. */
#include <dwarf.h>
#include <string.h>

#include "symbols/places.h"

/* Of aliases, people know malloc and not __libc_malloc, and free and not cfree. */
static bool is_better(const struct pl_symbol *a, const struct pl_symbol *b)
{
	if (a->start != b->start)
		return a->start > b->start;
	if (!a->name || !b->name)
		return a->name;

	int order = pl_compare(strspn(a->name, "_"), strspn(b->name, "_"));

	if (!order)
		order = a->is_local - b->is_local;
	if (!order)
		order = pl_compare(a->length, b->length);
	return (order ? order : strcmp(a->name, b->name)) < 0;
}

/* It goes to the next place only. spread_marks() hands it on. */
static void add_mark(struct pl_places *places, struct pl_symbol mark)
{
	struct pl_place *next = pl_places_from(places, mark.start);

	if (next < places->items + places->count && is_better(&mark, &next->mark))
		next->mark = mark;
}

static void add_boundary(struct pl_places *places, uint64_t address)
{
	add_mark(places, (struct pl_symbol){ .start = address });
}

/* A symbol with no size, as assembly often has, reaches up to whatever starts or ends next. */
static void spread_marks(struct pl_places *places)
{
	struct pl_symbol mark = { 0 };

	pl_vec_for_each(place, places) {
		if (place->mark.start)
			mark = place->mark;
		if (!place->symbol.name)
			place->symbol = mark;
	}
}

static bool is_code(const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
}

static void read_table(Elf *elf, Elf_Data *table, size_t names, struct pl_places *places)
{
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(table, i, &entry); i++) {
		const char *name = is_code(&entry) ? elf_strptr(elf, names, entry.st_name) : NULL;

		/* Arm's $x and $d tell code from data. */
		if (!name || !name[0] || name[0] == '$')
			continue;

		struct pl_symbol symbol = { name, strcspn(name, "@"), entry.st_value,
					    .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL };
		uint64_t end = entry.st_value + entry.st_size;

		if (!entry.st_size) {
			add_mark(places, symbol);
			continue;
		}
		add_boundary(places, end);
		pl_places_for_each_in(place, places, symbol.start, end)
			if (is_better(&symbol, &place->symbol))
				place->symbol = symbol;
	}
}

static void read_tables(Elf *elf, struct pl_places *places)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_table(elf, elf_getdata(section, NULL), header.sh_link, places);
		else if (header.sh_flags & SHF_EXECINSTR)
			add_boundary(places, header.sh_addr);
	}
}

/*
 * libdw does not tell where an FDE starts. Toolchains encode that in one way, for all but the large
 * code model, and say so in the last byte of the CIE's augmentation.
 */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
	return strchr(cie->augmentation, 'R') && cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] ==
		       (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static void read_fdes(Elf *elf, struct pl_places *places)
{
	Elf_Scn *section = pl_elf_section(elf, ".eh_frame");
	Elf_Data *data = elf_rawdata(section, NULL);
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	Dwarf_Off at = 0, next, last_cie = UINT64_MAX;
	Dwarf_CFI_Entry entry, cie;
	bool usual = false;
	GElf_Shdr header;
	int32_t range[2];

	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return;
	for (; !dwarf_next_cfi(ident, data, true, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (int)sizeof(range))
			continue;
		if (entry.fde.CIE_pointer != last_cie) {
			last_cie = entry.fde.CIE_pointer;
			usual = !dwarf_next_cfi(ident, data, true, last_cie, &at, &cie) &&
				dwarf_cfi_cie_p(&cie) && has_usual_encoding(&cie.cie);
		}
		if (!usual)
			continue;
		memcpy(range, entry.fde.start, sizeof(range));

		uint64_t start = header.sh_addr + (uint64_t)range[0] +
				 (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);

		add_boundary(places, start);
		pl_places_for_each_in(place, places, start, start + (uint32_t)range[1])
			place->fde_start = start;
	}
}

void pl_find_symbols(struct pl_module *module, struct pl_places *places)
{
	read_tables(module->elf, places);
	read_tables(pl_module_debug_file(module), places);
	read_fdes(module->elf, places);
	spread_marks(places);
}
