/*
 * Some programs copy their code onto huge pages, which then take the place of the file's mapping.
 * The file's other segments stay on either side, and tell which file it is.
 */
#include "unwind/maps.h"
#include "unwind/memory.h"
#include "unwind/unwinder.h"

#define COMPARED_BYTES 512
#define LARGEST_PAGE (64 << 10)
#define LARGEST_GAP (4 << 20) /* between the segments of a file */

struct neighbours {
	struct pl_unwinder *unwinder;
	pid_t pid;
	const struct pl_area *area;
	struct pl_area found; /* with no module until then */
};

static bool has_bytes_of(const struct neighbours *n, const struct pl_area *area, uint64_t address)
{
	size_t size = pl_min(COMPARED_BYTES, area->end - address);
	const uint8_t *wanted = pl_code_bytes(&area->module->code, address - area->bias, size);
	uint8_t bytes[COMPARED_BYTES];

	return wanted && pl_read_memory(n->pid, address, bytes, size) &&
	       memcmp(bytes, wanted, size) == 0;
}

/* `load_bias` plus an address in the file's tables would be one in the process. */
static bool holds_code_of(struct neighbours *n, struct pl_module *module, const struct pl_elf *elf,
			  uint64_t load_bias)
{
	pl_vec_for_each(segment, &elf->segments) {
		uint64_t start = load_bias + segment->address;
		struct pl_area area = { pl_max(start, n->area->start),
					pl_min(start + segment->size, n->area->end),
					start - segment->offset, module, .is_moved = true };

		if (segment->is_code && area.start < area.end &&
		    has_bytes_of(n, &area, area.start) &&
		    has_bytes_of(n, &area, area.start + (area.end - area.start) / 2)) {
			n->found = area;
			return true;
		}
	}
	return false;
}

static bool try_neighbour(const struct pl_mapping *mapping, bool is_executable, void *data)
{
	struct neighbours *n = data;
	pl_cleanup(pl_elf_close) struct pl_elf elf = { 0 };

	if (!mapping->inode || mapping->path[0] != '/' || mapping->start == n->area->start ||
	    mapping->start + mapping->size + LARGEST_GAP < n->area->start)
		return true;
	if (mapping->start > n->area->end + LARGEST_GAP)
		return false;

	struct pl_module *module = pl_modules_add_file(&n->unwinder->modules, n->pid, mapping);

	if (!module || pl_elf_open(&elf, &module->code) != 0) {
		n->unwinder->out_of_memory = true;
		return false;
	}
	/* A mapping starts with the page in which its segment starts. */
	pl_vec_for_each(segment, &elf.segments)
		if (mapping->offset + LARGEST_PAGE > segment->offset &&
		    mapping->offset < segment->offset + segment->size &&
		    holds_code_of(n, module, &elf,
				  mapping->start - (mapping->offset - segment->offset) -
					  segment->address))
			return false;
	return true;
}

struct pl_area pl_find_moved_code(struct pl_unwinder *unwinder, pid_t pid,
				  const struct pl_area *area)
{
	struct neighbours n = { unwinder, pid, area };

	pl_each_mapping(pid, try_neighbour, &n);
	return n.found;
}
