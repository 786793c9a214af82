#include "unwind/module.h"

#include <sys/auxv.h>

#include "unwind/find_file.h"

#define MAX_COPY (16 << 20)
#define MAX_COPIES (48 << 20)
#define MOST_RECOVERED_BYTES (1 << 30)
#define MOST_RECOVERIES 4 /* of one file, which a JIT may map again and again */

struct pl_module *pl_modules_add(struct pl_modules *modules, struct pl_code code)
{
	struct pl_module *module = calloc(1, sizeof(*module));

	if (!module || pl_vec_push(&modules->all, module)) {
		pl_file_bytes_close(&code.file);
		free(module);
		return NULL;
	}
	module->id = (uint32_t)modules->all.count;
	module->code = code;
	return module;
}

/* All 64-bit processes have the same one as we do. Its section headers come last. */
static void open_vdso(struct pl_file_bytes *file)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (header)
		pl_file_bytes_from_memory(file, header,
					  header->e_shoff +
						  (size_t)header->e_shnum * header->e_shentsize);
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
	uint32_t path =
		pl_names_add(&modules->paths, mapping->path, length_without_remark(mapping->path));
	struct pl_module_file *file =
		path ? pl_map_get(&modules->files, { path, mapping->inode }) : NULL;

	if (!file)
		return NULL;

	struct pl_code code = { PL_CODE_FILE, pl_names_text(&modules->paths, path) };
	const struct pl_file_bytes *known = file->module ? &file->module->code.file : NULL;

	if (known && known->bytes && !pl_file_bytes_are_overwritten(known, code.path))
		return file->module;
	code.root = pl_roots_pin(&modules->roots, pid);
	if (strcmp(code.path, "[vdso]") == 0) {
		open_vdso(&code.file);
	} else if (!pl_find_mapped_file(&code, pid, mapping, &modules->roots) &&
		   file->nr_recoveries++ < MOST_RECOVERIES) {
		pl_recover_mapped_file(&code, pid, mapping,
				       pl_minus(MOST_RECOVERED_BYTES, modules->recovered_bytes));
		modules->recovered_bytes += code.file.copied ? code.file.size : 0;
	}
	if (!code.file.bytes && known && !known->bytes)
		return file->module;
	return file->module = pl_modules_add(modules, code);
}

static void free_module(struct pl_module *module)
{
	if (module->eh_frame)
		dwarf_cfi_end(module->eh_frame);
	dwarf_end(module->debug_frame.dwarf);
	elf_end(module->debug_frame.elf);
	free(module->debug_frame.bytes);
	pl_elf_close(&module->elf);
	pl_file_bytes_close(&module->code.file);
	free(module);
}

void pl_modules_free(struct pl_modules *modules)
{
	pl_vec_for_each(module, &modules->all)
		free_module(*module);
	pl_vec_free(&modules->all);
	pl_roots_free(&modules->roots);
	pl_map_free(&modules->files);
	pl_names_free(&modules->paths);
}

/* Package managers replace a file by renaming. Elsewhere, `cp` and the like write over it. */
static void copy_if_at_risk(struct pl_modules *modules, struct pl_code *code)
{
	size_t size = code->file.size;

	if (strncmp(code->path, "/usr/", 5) != 0 && size <= MAX_COPY &&
	    modules->copied_bytes + size <= MAX_COPIES && pl_file_bytes_detach(&code->file))
		modules->copied_bytes += size;
}

int pl_module_load(struct pl_modules *modules, struct pl_module *module)
{
	struct pl_code *code = &module->code;

	if (module->loaded)
		return 0;
	module->loaded = true;
	if (pl_file_bytes_are_overwritten(&code->file, code->path)) {
		pl_file_bytes_close(&code->file);
		code->fate = PL_FILE_OVERWRITTEN;
	} else if (code->file.bytes && !code->file.copied) {
		copy_if_at_risk(modules, code);
	}
	PL_TRY(pl_elf_open(&module->elf, code));
	module->eh_frame = module->elf.elf ? dwarf_getcfi_elf(module->elf.elf) : NULL;
	if (module->elf.elf)
		module->interpreter = pl_find_interpreter(&module->elf);
	modules->has_interpreter |= module->interpreter.exists;
	return 0;
}
