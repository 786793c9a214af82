#include "unwind/find_file.h"

#include <dirent.h>
#include <inttypes.h>

#include "symbols/elf.h"
#include "unwind/loaded_elf.h"
#include "unwind/maps.h"
#include "unwind/memory.h"

#define MOST_OPEN_FILES 4096 /* that are looked at */

/* map_files takes privilege. The root of a process that has ended may still be pinned. */
bool pl_find_mapped_file(struct pl_code *code, pid_t pid, const struct pl_mapping *mapping,
			 const struct pl_roots *roots)
{
	struct pl_file_bytes *file = &code->file;
	uint64_t inode = mapping->inode;

	if (pl_file_bytes_openf(file, inode, "/proc/%d/root%s", pid, code->path) ||
	    pl_file_bytes_open(file, code->path, inode) ||
	    pl_file_bytes_openf(file, inode, "/proc/%d/exe", pid) ||
	    pl_file_bytes_openf(file, inode, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
				mapping->start, mapping->start + mapping->size))
		return true;
	for (size_t i = 0; i < roots->count; i++)
		if (pl_file_bytes_openf(file, inode, "%s%s", roots->items[i].path, code->path))
			return true;
	return false;
}

static bool has_build_id(const struct pl_file_bytes *file, const char *build_id)
{
	struct pl_code code = { PL_CODE_FILE, .file = *file };
	pl_cleanup(pl_elf_close) struct pl_elf elf;

	return pl_elf_open(&elf, &code) == 0 && strcmp(elf.build_id, build_id) == 0;
}

/* With a build id, any file that has it. A debug file has it too, but none of the code. */
static bool open_same(struct pl_file_bytes *file, const char *path, uint64_t inode,
		      const struct pl_elf *copy)
{
	if (!pl_file_bytes_open(file, path, copy ? 0 : inode))
		return false;
	if (!copy)
		return true;

	const Elf64_Ehdr *header = (const Elf64_Ehdr *)copy->code->file.bytes;
	size_t size = header->e_phnum * sizeof(Elf64_Phdr);
	const uint8_t *segments = pl_code_bytes(copy->code, header->e_phoff, size);

	if (segments && header->e_phoff + size <= file->size &&
	    memcmp(file->bytes + header->e_phoff, segments, size) == 0 &&
	    has_build_id(file, copy->build_id))
		return true;
	pl_file_bytes_close(file);
	return false;
}

static bool search_open_files(struct pl_file_bytes *file, pid_t pid, uint64_t inode,
			      const struct pl_elf *copy)
{
	char path[32 + sizeof(((struct dirent *)0)->d_name)];
	int length = snprintf(path, sizeof(path), "/proc/%d/fd/", pid);
	DIR *open_files = opendir(path);
	struct dirent *entry;
	bool found = false;

	for (int i = 0;
	     open_files && !found && i < MOST_OPEN_FILES && (entry = readdir(open_files)); i++) {
		snprintf(path + length, sizeof(path) - (size_t)length, "%s", entry->d_name);
		found = open_same(file, path, inode, copy);
	}
	if (open_files)
		closedir(open_files);
	return found;
}

struct process_memory {
	struct pl_loaded_memory memory;
	pid_t pid;
	const struct pl_mapping *mapping;
	uint64_t base;
};

static bool read_memory(const struct pl_loaded_memory *memory, uint64_t address, void *to,
			size_t size)
{
	return pl_read_memory(container_of(memory, struct process_memory, memory)->pid, address, to,
			      size);
}

static bool note_base(const struct pl_mapping *mapping, bool is_executable, void *data)
{
	struct process_memory *process = data;

	if (mapping->start > process->mapping->start)
		return false;
	if (mapping->inode == process->mapping->inode && !mapping->offset)
		process->base = mapping->start;
	return true;
}

/* The original has all names: the same build may be installed anew, or be open to be unpacked. */
static bool find_original(struct pl_code *code, pid_t pid)
{
	pl_cleanup(pl_elf_close) struct pl_elf copy;
	struct pl_file_bytes original;

	if (pl_elf_open(&copy, code) != 0 || !copy.build_id[0] ||
	    !(open_same(&original, code->path, 0, &copy) ||
	      search_open_files(&original, pid, 0, &copy)))
		return false;
	pl_elf_close(&copy);
	pl_file_bytes_close(&code->file);
	code->file = original;
	return true;
}

void pl_recover_mapped_file(struct pl_code *code, pid_t pid, const struct pl_mapping *mapping,
			    size_t most)
{
	struct process_memory process = { { read_memory }, pid, mapping };

	if (search_open_files(&code->file, pid, mapping->inode, NULL))
		return;
	code->fate = access(code->path, R_OK) == 0 ? PL_FILE_REPLACED :
		     errno == EACCES		   ? PL_FILE_FORBIDDEN :
						     PL_FILE_GONE;
	pl_each_mapping(pid, note_base, &process);
	if (process.base && pl_copy_loaded_elf(&process.memory, process.base, most, &code->file) &&
	    find_original(code, pid))
		code->fate = PL_FILE_FOUND;
}
