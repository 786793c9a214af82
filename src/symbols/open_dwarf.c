#include "symbols/open_dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* libdw inflates every section that it knows, also those about variables and macros. */
static void hide_unused_sections(Elf *elf)
{
	static const char *const unused[] = { "loc", "loclists", "macro", "macinfo", "pubnames" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(unused); i++) {
		Elf_Scn *section = pl_debug_section(elf, unused[i]);

		if (section && gelf_getshdr(section, &header)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

__attribute__((noreturn)) static void give_up(void)
{
	_exit(EXIT_FAILURE);
}

static Dwarf *begin(Elf *elf)
{
	hide_unused_sections(elf);

	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

	if (dwarf)
		dwarf_new_oom_handler(dwarf, give_up);
	return dwarf;
}

/* Call it after begin(), which inflates what it can. */
static bool still_has_zstd(Elf *elf)
{
	GElf_Chdr header;

	return gelf_getchdr(pl_debug_section(elf, "info"), &header) &&
	       header.ch_type == COMPRESSED_BY_ZSTD;
}

static bool has_split_units(Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	uint8_t type = 0;

	while (type != DW_UT_skeleton &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL))
		;
	return type == DW_UT_skeleton;
}

/* libdw seeks .dwo and .dwp files beside the one that it knows a descriptor of. */
static Dwarf *begin_by_path(const char *path, const struct pl_file_bytes *file)
{
	struct stat status;

	if (stat(path, &status) != 0 || status.st_ino != file->inode ||
	    pl_file_bytes_are_overwritten(file, path))
		return NULL;

	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	Dwarf *dwarf = elf ? begin(elf) : NULL;

	elf_cntl(elf, ELF_C_FDDONE);
	return dwarf;
}

static Dwarf *try_shared_file(const struct pl_file_bytes *file, const char *build_id)
{
	Elf *elf = elf_memory(file->bytes, file->size);
	char own[2 * PL_MAX_BUILD_ID + 1];

	pl_read_build_id(elf, own);
	return strcmp(own, build_id) == 0 ? begin(elf) : NULL;
}

/* dwz moves what several debug files have in common to one more, which a link names. */
static Dwarf *find_shared_file(const char *top, const char *path, const char *link, const char *id)
{
	const char *roots[] = { getenv("PERFLOOM_DEBUG_DIR"), PL_DEBUG_ROOT };
	const char *in_root =
		pl_starts_with(link, PL_DEBUG_ROOT "/") ? link + strlen(PL_DEBUG_ROOT) : link;
	pl_autofree char *real = realpath(path, NULL);
	struct pl_file_bytes file;
	Dwarf *dwarf = NULL;

	/*
	 * A debug file is mostly found by a symbolic link, and the link to the shared one is not.
	 */
	path = real && !*top ? real : path;
	for (size_t i = 0; i < ARRAY_SIZE(roots) && !dwarf; i++) {
		if (roots[i] && pl_file_bytes_openf(&file, 0, "%s%s/.build-id/%.2s/%s.debug", top,
						    roots[i], id, id + 2))
			dwarf = try_shared_file(&file, id);
		if (roots[i] && !dwarf &&
		    pl_file_bytes_openf(&file, 0, "%s%s/%s", top, roots[i], in_root))
			dwarf = try_shared_file(&file, id);
	}
	if (!dwarf && link[0] == '/' && pl_file_bytes_openf(&file, 0, "%s%s", top, link))
		dwarf = try_shared_file(&file, id);
	if (!dwarf && pl_file_bytes_openf(&file, 0, "%.*s%s", (int)(basename(path) - path), path,
					  link[0] == '/' ? basename(link) : link))
		dwarf = try_shared_file(&file, id);
	return dwarf;
}

static bool add_shared_file(Dwarf *dwarf, const char *root, const char *path)
{
	char id[2 * PL_MAX_BUILD_ID + 1];
	const char *link;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &bytes);

	if (size <= 0)
		return true;
	pl_spell_build_id(bytes, size, id);

	Dwarf *shared = *id ? find_shared_file("", path, link, id) : NULL;

	if (!shared && *id && root)
		shared = find_shared_file(root, path, link, id);
	if (shared)
		dwarf_setalt(dwarf, shared);
	return shared;
}

struct pl_opened_dwarf pl_open_dwarf(struct pl_elf *elf)
{
	Elf *with_dwarf = pl_elf_with_dwarf(elf);
	bool is_apart = with_dwarf != elf->elf;
	struct pl_opened_dwarf opened = { begin(with_dwarf), .lack_if_unsplit = PL_LACKS_DWO };
	char path[PATH_MAX], package[PATH_MAX + 4];

	if (still_has_zstd(with_dwarf))
		opened.lack = PL_LACKS_ZSTD;
	if (!opened.dwarf)
		return opened;
	snprintf(path, sizeof(path), "%s%s",
		 is_apart	 ? "" :
		 elf->code->root ?:
				   "",
		 is_apart ? elf->debug_path : elf->code->path);
	snprintf(package, sizeof(package), "%s.dwp", path);
	if (has_split_units(opened.dwarf))
		opened.dwarf =
			begin_by_path(path, is_apart ? &elf->debug_bytes : &elf->code->file) ?:
				opened.dwarf;
	if (access(package, R_OK) == 0 && strverscmp(dwfl_version(NULL), "0.191") < 0)
		opened.lack_if_unsplit = PL_LACKS_DWP_READER;
	if (!add_shared_file(opened.dwarf, elf->code->root, path))
		opened.lack = PL_LACKS_DWZ;
	return opened;
}
