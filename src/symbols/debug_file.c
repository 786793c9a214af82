/* Finds a module's debug information, in the places where gdb looks on this machine. */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "unwind/module.h"

/* That of another build would give wrong names. The checksum reads all of it, so it comes last. */
static bool belongs_to(const struct pl_module *module, Elf *elf, const struct pl_file_bytes *image)
{
	char build_id[sizeof(module->build_id)];
	GElf_Word checksum;

	if (elf_kind(elf) != ELF_K_ELF || image->inode == module->image.inode)
		return false;
	pl_elf_build_id(elf, build_id);
	if (module->build_id[0])
		return strcmp(build_id, module->build_id) == 0;
	return dwelf_elf_gnu_debuglink(module->elf, &checksum) &&
	       checksum == crc32_z(0, (const Bytef *)image->bytes, image->size);
}

static PL_PRINTF(2, 3) bool try_file(struct pl_module *module, const char *format, ...)
{
	struct pl_file_bytes *image = &module->debug_image;
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length >= PATH_MAX || !pl_file_bytes_open(image, path, 0))
		return false;

	Elf *elf = elf_memory(image->bytes, image->size);

	if (belongs_to(module, elf, image)) {
		module->debug_elf = elf;
		return true;
	}
	elf_end(elf);
	pl_file_bytes_close(image);
	return false;
}

static bool find_debug_file(struct pl_module *module)
{
	const char *id = module->build_id, *path = module->path;
	const char *roots[] = { getenv("PERFLOOM_DEBUG_DIR"), "/usr/lib/debug" };
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(module->elf, &checksum);
	int folder = (int)(basename(path) - path);

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (!roots[i])
			continue;
		if (id[0] && try_file(module, "%s/.build-id/%.2s/%s.debug", roots[i], id, id + 2))
			return true;
		if (link && try_file(module, "%s%.*s%s", roots[i], folder, path, link))
			return true;
	}
	return link && (try_file(module, "%.*s%s", folder, path, link) ||
			try_file(module, "%.*s.debug/%s", folder, path, link));
}

Elf *pl_module_debug_file(struct pl_module *module)
{
	if (!module->sought_debug_file && module->elf)
		find_debug_file(module);
	module->sought_debug_file = true;
	return module->debug_elf;
}

static Elf_Scn *debug_section(Elf *elf, const char *name)
{
	char plain[32], compressed[32];

	snprintf(plain, sizeof(plain), ".debug_%s", name);
	snprintf(compressed, sizeof(compressed), ".zdebug_%s", name);

	Elf_Scn *section = pl_elf_section(elf, plain);

	return section ? section : pl_elf_section(elf, compressed);
}

static Elf *file_with_dwarf(struct pl_module *module)
{
	if (debug_section(module->elf, "info"))
		return module->elf;
	return pl_module_debug_file(module) ? module->debug_elf : module->elf;
}

Elf_Scn *pl_module_debug_section(struct pl_module *module, const char *name)
{
	return debug_section(file_with_dwarf(module), name);
}

/* libdw inflates every section that it knows, also those about variables and macros. */
static void hide_unused_sections(Elf *elf)
{
	static const char *const unused[] = { "loc", "loclists", "macro", "macinfo", "pubnames" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(unused); i++) {
		Elf_Scn *section = debug_section(elf, unused[i]);

		if (section && gelf_getshdr(section, &header)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

/* libdw cannot go on without memory. By itself it exits with 1, which passes for the program's
 * status. */
__attribute__((noreturn)) static void give_up(void)
{
	fputs("perfloom: out of memory while reading debug information\n", stderr);
	exit(PL_EXIT_FAILURE);
}

Dwarf *pl_module_dwarf(struct pl_module *module)
{
	if (!module->sought_dwarf && module->elf) {
		Elf *elf = file_with_dwarf(module);

		hide_unused_sections(elf);
		module->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
		if (module->dwarf)
			dwarf_new_oom_handler(module->dwarf, give_up);
	}
	module->sought_dwarf = true;
	return module->dwarf;
}
