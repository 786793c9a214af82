/* PLT entries have no symbols. Each jumps through a slot, whose relocation names the target. */
#include <string.h>

#include "symbols/places.h"

/* Gives the address of the slot for the entry around `offset` in the section, or 0. */
#if defined(__x86_64__)
static uint64_t find_slot(const GElf_Shdr *plt, const uint8_t *code, uint64_t offset)
{
	uint64_t size = plt->sh_entsize == 8 ? 8 : 16, start = offset & -size;
	int32_t distance;

	/* jmp *distance(%rip), perhaps after endbr64 and a prefix */
	for (uint64_t at = start; at + 6 <= pl_min(start + size, plt->sh_size); at++) {
		if (code[at] == 0xff && code[at + 1] == 0x25) {
			memcpy(&distance, code + at + 2, sizeof(distance));
			return plt->sh_addr + at + 6 + (uint64_t)distance;
		}
	}
	return 0;
}
#else
static uint64_t find_slot(const GElf_Shdr *plt, const uint8_t *code, uint64_t offset)
{
	const uint32_t bti_c = 0xd503245f;
	uint32_t pair[2];
	uint64_t at = offset & -4;

	if (at + 4 <= plt->sh_size && memcmp(code + at, &bti_c, 4) == 0)
		at += 4;
	/* adrp x16, page; ldr x17, [x16, offset] */
	for (int tries = 0; tries < 6; tries++, at -= 4) {
		if (at >= plt->sh_size || plt->sh_size - at < sizeof(pair))
			continue;
		memcpy(pair, code + at, sizeof(pair));
		if ((pair[0] & 0x9f00001f) == 0x90000010) {
			uint64_t pages = (pair[0] >> 5 & 0x7ffff) << 2 | (pair[0] >> 29 & 3);

			pages = (pages ^ 0x100000) - 0x100000; /* it has a sign */
			return ((plt->sh_addr + at) & -4096) + (pages << 12) +
			       (pair[1] >> 10 & 0xfff) * 8;
		}
	}
	return 0;
}
#endif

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
		Elf_Scn *section = pl_elf_section(elf, tables[i]);
		Elf_Data *data = elf_getdata(section, NULL);

		for (int j = 0; gelf_getrela(data, j, &relocation); j++)
			if (relocation.r_offset == slot && gelf_getshdr(section, &header))
				return target_name(elf, elf_getscn(elf, header.sh_link),
						   &relocation);
	}
	return NULL;
}

void pl_find_plt_entries(struct pl_module *module, struct pl_places *places)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr plt;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!gelf_getshdr(pl_elf_section(module->elf, sections[i]), &plt))
			continue;

		const uint8_t *code = pl_module_bytes(module, plt.sh_offset, plt.sh_size);

		if (!code)
			continue;
		pl_places_for_each_in(place, places, plt.sh_addr, plt.sh_addr + plt.sh_size) {
			uint64_t slot = find_slot(&plt, code, place->address - plt.sh_addr);
			const char *name = slot_name(module->elf, slot);

			if (name)
				place->symbol =
					(struct pl_symbol){ name, strlen(name), .is_plt = true };
		}
	}
}
