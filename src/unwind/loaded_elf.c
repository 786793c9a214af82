/* The loader maps no section headers, so new ones are made from the program headers. */
#include "unwind/loaded_elf.h"

#include <dwarf.h>
#include <elf.h>

#define MOST_SEGMENTS 32
#define MOST_DYNAMIC_ENTRIES 512
#define SECTION_NAMES "\0.shstrtab\0.dynstr\0.dynsym\0.eh_frame_hdr\0.eh_frame\0.note\0.text"

/* What follows the original's bytes. */
struct appendix {
	Elf64_Shdr sections[6 + MOST_SEGMENTS];
	char names[sizeof(SECTION_NAMES)];
};

struct copy {
	const struct pl_loaded_memory *memory;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_SEGMENTS];
	uint64_t bias; /* An address in the file's tables plus this is one in the process. */
	char *bytes;
	size_t size; /* without the appendix */
	struct appendix *appendix;
};

#define for_each_segment(segment, c)                      \
	for (const Elf64_Phdr *(segment) = (c)->segments; \
	     (segment) < (c)->segments + (c)->header.e_phnum; (segment)++)

/* Data has changed since it was loaded, and may be large. */
static bool is_wanted(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_LOAD &&
	       (segment->p_flags & PF_X || !(segment->p_flags & PF_W) || !segment->p_offset);
}

static bool read_headers(struct copy *c, uint64_t base, size_t most)
{
	if (!c->memory->read(c->memory, base, &c->header, sizeof(c->header)) ||
	    memcmp(c->header.e_ident, ELFMAG "\2", SELFMAG + 1) != 0 ||
	    c->header.e_phnum > MOST_SEGMENTS || c->header.e_phentsize != sizeof(Elf64_Phdr) ||
	    !c->memory->read(c->memory, base + c->header.e_phoff, c->segments,
			     c->header.e_phnum * sizeof(Elf64_Phdr)))
		return false;
	for_each_segment(segment, c)
	{
		if (segment->p_type == PT_LOAD && !c->size)
			c->bias = base - (segment->p_vaddr - segment->p_offset);
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_offset > most || segment->p_filesz > most - segment->p_offset)
			return false;
		c->size = pl_max(c->size, pl_round_up(segment->p_offset + segment->p_filesz, 8));
	}
	return c->size >= sizeof(c->header);
}

static const Elf64_Phdr *segment_at(const struct copy *c, uint64_t address)
{
	for_each_segment(segment,
			 c) if (segment->p_type == PT_LOAD &&
				address - segment->p_vaddr < segment->p_filesz) return segment;
	return NULL;
}

static bool fetch(const struct copy *c, const Elf64_Phdr *segment, uint64_t address, uint64_t size)
{
	return c->memory->read(c->memory, c->bias + address,
			       c->bytes + segment->p_offset + (address - segment->p_vaddr), size);
}

/* It ends with its segment at the latest. Gives the header, or NULL if the bytes are not there. */
static Elf64_Shdr *add_section(struct copy *c, const char *name, uint32_t type, uint64_t address,
			       uint64_t size)
{
	const Elf64_Phdr *segment = segment_at(c, address);
	const char *names = c->appendix->names;

	if (!segment || c->header.e_shnum == ARRAY_SIZE(c->appendix->sections))
		return NULL;
	size = pl_min(size, segment->p_filesz - (address - segment->p_vaddr));
	/* patchelf moves tables into a segment that is writable. */
	if (!is_wanted(segment) && !fetch(c, segment, address, size))
		return NULL;

	Elf64_Shdr *section = &c->appendix->sections[c->header.e_shnum++];
	const char *place = memmem(names, sizeof(SECTION_NAMES), name, strlen(name) + 1);

	*section = (Elf64_Shdr){ (uint32_t)(place - names),
				 type,
				 SHF_ALLOC,
				 address,
				 segment->p_offset + (address - segment->p_vaddr),
				 size };
	return section;
}

/* The loader may have relocated the entry. */
static uint64_t address_in(const struct copy *c, const Elf64_Dyn *entry)
{
	return entry->d_un.d_ptr - (segment_at(c, entry->d_un.d_ptr - c->bias) ? c->bias : 0);
}

/* Nothing states the size of the symbols, but they end where the next table starts. */
static void add_symbols(struct copy *c, const Elf64_Phdr *dynamic)
{
	Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES + 1] = { 0 };
	uint64_t symbols = 0, strings = 0, strings_size = 0, size = UINT64_MAX;

	if (!c->memory->read(c->memory, c->bias + dynamic->p_vaddr, entries,
			     pl_min(dynamic->p_filesz, MOST_DYNAMIC_ENTRIES * sizeof(*entries))))
		return;
	for (const Elf64_Dyn *entry = entries; entry->d_tag; entry++) {
		symbols = entry->d_tag == DT_SYMTAB ? address_in(c, entry) : symbols;
		strings = entry->d_tag == DT_STRTAB ? address_in(c, entry) : strings;
		strings_size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : strings_size;
	}
	for (const Elf64_Dyn *entry = entries; entry->d_tag; entry++)
		if ((entry->d_tag == DT_STRTAB || entry->d_tag == DT_HASH ||
		     entry->d_tag == DT_GNU_HASH || entry->d_tag == DT_VERSYM ||
		     entry->d_tag == DT_RELA) &&
		    address_in(c, entry) > symbols)
			size = pl_min(size, address_in(c, entry) - symbols);
	if (!symbols || !add_section(c, ".dynstr", SHT_STRTAB, strings, strings_size))
		return;

	Elf64_Shdr *section = add_section(c, ".dynsym", SHT_DYNSYM, symbols, size);

	if (section) {
		section->sh_link = c->header.e_shnum - 2U;
		section->sh_entsize = sizeof(Elf64_Sym);
		section->sh_size -= section->sh_size % sizeof(Elf64_Sym);
	}
}

/* The index of the rules starts with its version, three encodings, and the place of the rules. */
static void add_rules(struct copy *c, const Elf64_Phdr *index)
{
	const Elf64_Shdr *section =
		add_section(c, ".eh_frame_hdr", SHT_PROGBITS, index->p_vaddr, index->p_filesz);
	int32_t distance;

	if (!section || section->sh_size < 8 ||
	    c->bytes[section->sh_offset + 1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return;
	memcpy(&distance, c->bytes + section->sh_offset + 4, sizeof(distance));
	add_section(c, ".eh_frame", SHT_PROGBITS, index->p_vaddr + 4 + (uint64_t)distance,
		    UINT64_MAX);
}

static void add_sections(struct copy *c)
{
	memcpy(c->appendix->names, SECTION_NAMES, sizeof(SECTION_NAMES));
	c->appendix->sections[1] =
		(Elf64_Shdr){ 1, SHT_STRTAB, .sh_offset = (size_t)(c->appendix->names - c->bytes),
			      .sh_size = sizeof(SECTION_NAMES) };
	c->header.e_shoff = c->size;
	c->header.e_shentsize = sizeof(Elf64_Shdr);
	c->header.e_shstrndx = 1;
	c->header.e_shnum = 2;
	for_each_segment(segment, c)
	{
		bool is_note = segment->p_type == PT_NOTE;
		Elf64_Shdr *section = NULL;

		if (segment->p_type == PT_DYNAMIC)
			add_symbols(c, segment);
		else if (segment->p_type == PT_GNU_EH_FRAME)
			add_rules(c, segment);
		else if (is_note || (segment->p_type == PT_LOAD && segment->p_flags & PF_X))
			section = add_section(c, is_note ? ".note" : ".text",
					      is_note ? SHT_NOTE : SHT_PROGBITS, segment->p_vaddr,
					      segment->p_filesz);
		if (section) {
			section->sh_flags |= is_note ? 0 : SHF_EXECINSTR;
			section->sh_addralign = is_note ? segment->p_align : 0;
		}
	}
	memcpy(c->bytes, &c->header, sizeof(c->header));
}

bool pl_copy_loaded_elf(const struct pl_loaded_memory *memory, uint64_t base, size_t most,
			struct pl_file_bytes *file)
{
	struct copy c = { memory };

	if (!read_headers(&c, base, most))
		return false;

	pl_autofree char *bytes = c.bytes = calloc(1, c.size + sizeof(struct appendix));

	if (!bytes)
		return false;
	for_each_segment(segment,
			 &c) if (is_wanted(segment) && !fetch(&c, segment, segment->p_vaddr,
							      segment->p_filesz)) return false;
	c.appendix = (struct appendix *)(bytes + c.size);
	add_sections(&c);
	*file = (struct pl_file_bytes){ pl_steal(&bytes), c.size + sizeof(struct appendix),
					.copied = true };
	return true;
}
