#include "unwind/module.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#define MAX_COPY (16 << 20)
#define MAX_COPIES (48 << 20)

static struct pl_module *add(struct pl_modules *modules, pid_t pid)
{
	struct pl_module *module = calloc(1, sizeof(*module));

	if (!module || pl_vec_push(&modules->all, module)) {
		free(module);
		return NULL;
	}
	module->id = (uint32_t)modules->all.count;
	module->pid = pid;
	return module;
}

struct pl_module *pl_modules_add_anonymous(struct pl_modules *modules, pid_t pid)
{
	return add(modules, pid);
}

/* All 64-bit processes have the same one as we do. Its section headers come last. */
static void open_vdso(struct pl_file_bytes *image)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (header)
		pl_file_bytes_from_memory(image, header,
					  header->e_shoff +
						  (size_t)header->e_shnum * header->e_shentsize);
}

static PL_PRINTF(3, 4) bool open_at(struct pl_file_bytes *image, uint64_t inode, const char *format,
				    ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return length < PATH_MAX && pl_file_bytes_open(image, path, inode);
}

/* The process may have another root, and the file may be gone. map_files takes privilege. */
static bool open_file(struct pl_file_bytes *image, const char *path, pid_t pid,
		      const struct pl_mapping *mapping)
{
	return open_at(image, mapping->inode, "/proc/%d/root%s", pid, path) ||
	       pl_file_bytes_open(image, path, mapping->inode) ||
	       open_at(image, mapping->inode, "/proc/%d/exe", pid) ||
	       open_at(image, mapping->inode, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
		       mapping->start, mapping->start + mapping->size);
}

static size_t length_without_remark(const char *path)
{
	static const char remark[] = " (deleted)";
	size_t length = strlen(path), rest = pl_minus(length, strlen(remark));

	return strcmp(path + rest, remark) == 0 ? rest : length;
}

/* The file is pinned at once, while it is most likely still there, but parsed only if it runs. */
struct pl_module *pl_modules_add_file(struct pl_modules *modules, pid_t pid,
				      const struct pl_mapping *mapping)
{
	char inode[24];
	int length = snprintf(inode, sizeof(inode), "%" PRIx64, mapping->inode);

	modules->files.data_size = sizeof(struct pl_module *);

	struct pl_path *path = pl_paths_add(&modules->files, 0, mapping->path,
					    length_without_remark(mapping->path));
	struct pl_path *file =
		path ? pl_paths_add(&modules->files, path->id, inode, (size_t)length) : NULL;

	if (!file)
		return NULL;

	struct pl_module **known = file->data;
	struct pl_file_bytes image = { 0 };

	if (*known && (*known)->image.bytes &&
	    !pl_file_bytes_is_overwritten(&(*known)->image, path->name))
		return *known;
	if (strcmp(path->name, "[vdso]") == 0)
		open_vdso(&image);
	else if (!open_file(&image, path->name, pid, mapping) && *known && !(*known)->image.bytes)
		return *known;

	*known = add(modules, pid);
	if (!*known) {
		pl_file_bytes_close(&image);
		return NULL;
	}
	(*known)->path = path->name;
	(*known)->image = image;
	return *known;
}

static void unload(struct pl_module *module)
{
	if (module->eh_frame)
		dwarf_cfi_end(module->eh_frame);
	dwarf_end(module->dwarf);
	elf_end(module->debug_elf);
	elf_end(module->elf);
	pl_file_bytes_close(&module->debug_image);
	pl_file_bytes_close(&module->image);
	pl_vec_free(&module->segments);
	module->eh_frame = NULL;
	module->dwarf = NULL;
	module->elf = module->debug_elf = NULL;
}

void pl_modules_free(struct pl_modules *modules)
{
	pl_vec_for_each(module, &modules->all) {
		unload(*module);
		free(*module);
	}
	pl_vec_free(&modules->all);
	pl_paths_free(&modules->files);
}

void pl_module_drop_if_overwritten(struct pl_module *module)
{
	if (!module->image.copied && pl_file_bytes_is_overwritten(&module->image, module->path))
		unload(module);
}

/* Package managers replace a file by renaming. Elsewhere, `cp` and the like write over it. */
static void copy_if_at_risk(struct pl_modules *modules, struct pl_module *module)
{
	size_t size = module->image.size;

	if (!module->image.copied && strncmp(module->path, "/usr/", 5) != 0 && size <= MAX_COPY &&
	    modules->copied_bytes + size <= MAX_COPIES && pl_file_bytes_detach(&module->image))
		modules->copied_bytes += size;
}

void pl_module_load(struct pl_modules *modules, struct pl_module *module)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (module->loaded)
		return;
	module->loaded = true;
	pl_module_drop_if_overwritten(module);
	if (!module->image.bytes)
		return;
	copy_if_at_risk(modules, module);
	elf_version(EV_CURRENT);
	module->elf = elf_memory(module->image.bytes, module->image.size);
	if (!gelf_getehdr(module->elf, &header)) {
		unload(module);
		return;
	}
	for (int i = 0; gelf_getphdr(module->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD &&
		    pl_vec_push(&module->segments,
				(struct pl_segment){ segment.p_offset, segment.p_filesz,
						     segment.p_vaddr }))
			break;
	module->entry = header.e_entry;
	pl_elf_build_id(module->elf, module->build_id);
	module->eh_frame = dwarf_getcfi_elf(module->elf);
}

bool pl_module_address(const struct pl_module *module, uint64_t offset, uint64_t *address)
{
	pl_vec_for_each(segment, &module->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

const uint8_t *pl_module_bytes(const struct pl_module *module, uint64_t offset, size_t size)
{
	if (offset >= module->image.size || size > module->image.size - offset)
		return NULL;
	return (const uint8_t *)module->image.bytes + offset;
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *pl_elf_section(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    strcmp(section_name(elf, &header), name) == 0)
			return section;
	return NULL;
}

void pl_elf_build_id(Elf *elf, char text[static 2 * PL_MAX_BUILD_ID + 1])
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	text[0] = '\0';
	for (ssize_t i = 0; size <= PL_MAX_BUILD_ID && i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
}
