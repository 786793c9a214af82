#include "symbols/elf.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "base/error.h"

__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

void pl_spell_build_id(const void *id, ssize_t size, char text[static 2 * PL_MAX_BUILD_ID + 1])
{
	text[0] = '\0';
	for (ssize_t i = 0; size <= PL_MAX_BUILD_ID && i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
}

void pl_read_build_id(Elf *elf, char text[static 2 * PL_MAX_BUILD_ID + 1])
{
	const void *id = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	pl_spell_build_id(id, size, text);
}

int pl_elf_open(struct pl_elf *elf, const struct pl_code *code)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	*elf = (struct pl_elf){ code };
	if (!code->file.bytes)
		return 0;
	elf->elf = elf_memory(code->file.bytes, code->file.size);
	if (!gelf_getehdr(elf->elf, &header)) {
		elf_end(pl_steal(&elf->elf));
		return 0;
	}
	elf->entry = header.e_entry;
	pl_read_build_id(elf->elf, elf->build_id);
	for (int i = 0; gelf_getphdr(elf->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			PL_TRY(pl_vec_push(&elf->segments,
					   (struct pl_segment){ segment.p_offset, segment.p_filesz,
								segment.p_vaddr,
								segment.p_flags & PF_X }));
	return 0;
}

void pl_elf_close(struct pl_elf *elf)
{
	elf_end(elf->debug_elf);
	elf_end(elf->elf);
	pl_file_bytes_close(&elf->debug_bytes);
	free(elf->debug_path);
	pl_vec_free(&elf->segments);
	pl_vec_free(&elf->functions);
	*elf = (struct pl_elf){ elf->code };
}

bool pl_elf_address(const struct pl_elf *elf, uint64_t offset, uint64_t *address)
{
	pl_vec_for_each(segment, &elf->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

const uint8_t *pl_code_bytes(const struct pl_code *code, uint64_t offset, size_t size)
{
	if (offset >= code->file.size || size > code->file.size - offset)
		return NULL;
	return (const uint8_t *)code->file.bytes + offset;
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *pl_section(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    strcmp(section_name(elf, &header), name) == 0)
			return section;
	return NULL;
}

Elf_Scn *pl_debug_section(Elf *elf, const char *name)
{
	char plain[32], compressed[32];

	snprintf(plain, sizeof(plain), ".debug_%s", name);
	snprintf(compressed, sizeof(compressed), ".zdebug_%s", name);
	return pl_section(elf, plain) ?: pl_section(elf, compressed);
}

/*
 * The debug file of another build would give wrong names. A checksum reads it all, so comes last.
 */
static bool belongs_to(const struct pl_elf *elf, Elf *debug, const struct pl_file_bytes *file)
{
	char build_id[sizeof(elf->build_id)];
	GElf_Word checksum;

	if (elf_kind(debug) != ELF_K_ELF || file->inode == elf->code->file.inode)
		return false;
	pl_read_build_id(debug, build_id);
	if (elf->build_id[0])
		return strcmp(build_id, elf->build_id) == 0;
	return dwelf_elf_gnu_debuglink(elf->elf, &checksum) &&
	       checksum == crc32_z(0, (const Bytef *)file->bytes, file->size);
}

static PL_PRINTF(2, 3) bool try_debug_file(struct pl_elf *elf, const char *format, ...)
{
	struct pl_file_bytes *file = &elf->debug_bytes;
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length >= PATH_MAX || !pl_file_bytes_open(file, path, 0))
		return false;
	elf->debug_elf = elf_memory(file->bytes, file->size);
	if (belongs_to(elf, elf->debug_elf, file) && (elf->debug_path = strdup(path)))
		return true;
	elf_end(pl_steal(&elf->debug_elf));
	pl_file_bytes_close(file);
	return false;
}

/* These are the places where gdb looks, below `top`. */
static bool find_debug_file(struct pl_elf *elf, const char *top)
{
	const char *id = elf->build_id, *path = elf->code->path;
	const char *roots[] = { getenv("PERFLOOM_DEBUG_DIR"), PL_DEBUG_ROOT };
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(elf->elf, &checksum);
	int folder = (int)(basename(path) - path);

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (!roots[i])
			continue;
		if (id[0] &&
		    try_debug_file(elf, "%s%s/.build-id/%.2s/%s.debug", top, roots[i], id, id + 2))
			return true;
		if (link && try_debug_file(elf, "%s%s%.*s%s", top, roots[i], folder, path, link))
			return true;
	}
	return link && (try_debug_file(elf, "%s%.*s%s", top, folder, path, link) ||
			try_debug_file(elf, "%s%.*s.debug/%s", top, folder, path, link));
}

Elf *pl_elf_debug_file(struct pl_elf *elf)
{
	if (!elf->sought_debug_file && elf->elf && !find_debug_file(elf, "") && elf->code->root)
		find_debug_file(elf, elf->code->root);
	elf->sought_debug_file = true;
	return elf->debug_elf;
}

Elf *pl_elf_with_dwarf(struct pl_elf *elf)
{
	return pl_debug_section(elf->elf, "info") ? elf->elf : pl_elf_debug_file(elf) ?: elf->elf;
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

/* Without memory it lists only some, and the others have no known bounds. */
static void list_functions(Elf *elf, pl_ranges *functions)
{
	Elf_Scn *section = pl_section(elf, ".eh_frame");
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

		if (pl_vec_push(functions, (struct pl_range){ start, start + (uint32_t)range[1] }))
			return;
	}
}

const struct pl_range *pl_elf_function_at(struct pl_elf *elf, uint64_t address)
{
	if (!elf->sought_functions) {
		list_functions(elf->elf, &elf->functions);
		pl_ranges_sort(&elf->functions);
		elf->sought_functions = true;
	}
	return pl_ranges_find(&elf->functions, address);
}
