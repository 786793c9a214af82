#include "symbols/plt.h"

/* A relocation with no symbol has the address of an indirect function as its addend. */
static const char *target_name(Elf *elf, Elf_Scn *table, const GElf_Rela *relocation)
{
	Elf_Data *symbols = elf_getdata(table, NULL);
	int index = (int)GELF_R_SYM(relocation->r_info);
	const char *best = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(table, &header))
		return NULL;
	if (index)
		return gelf_getsym(symbols, index, &symbol) ?
			       elf_strptr(elf, header.sh_link, symbol.st_name) :
			       NULL;
	for (; gelf_getsym(symbols, index, &symbol); index++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC ||
		    symbol.st_value != (uint64_t)relocation->r_addend)
			continue;

		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name && (!best || strspn(name, "_") < strspn(best, "_")))
			best = name;
	}
	return best;
}

static const char *slot_name(Elf *elf, uint64_t slot)
{
	static const char *const tables[] = { ".rela.plt", ".rela.dyn" };
	GElf_Rela relocation;
	GElf_Shdr header;

	for (size_t i = 0; slot && i < ARRAY_SIZE(tables); i++) {
		Elf_Scn *section = pl_section(elf, tables[i]);
		Elf_Data *data = elf_getdata(section, NULL);

		for (int j = 0; gelf_getrela(data, j, &relocation); j++)
			if (relocation.r_offset == slot && gelf_getshdr(section, &header))
				return target_name(elf, elf_getscn(elf, header.sh_link),
						   &relocation);
	}
	return NULL;
}

const char *pl_plt_target(const struct pl_elf *elf, uint64_t address)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!gelf_getshdr(pl_section(elf->elf, sections[i]), &header) ||
		    address - header.sh_addr >= header.sh_size)
			continue;

		struct pl_plt plt = { pl_code_bytes(elf->code, header.sh_offset, header.sh_size),
				      header.sh_addr, header.sh_size, header.sh_entsize };

		if (plt.code)
			return slot_name(elf->elf, pl_arch_plt_slot(&plt, address - plt.address));
	}
	return NULL;
}
