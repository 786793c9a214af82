/* Tells how a file was built, before any sample has been taken. */
#include "unwind/arch.h"

#define PLACES_PER_SEGMENT 32

bool pl_file_keeps_frame_pointers(const char *path)
{
	pl_cleanup(pl_rule_pool_free) struct pl_rule_pool pool = { 0 };
	struct pl_module module = { .code = { PL_CODE_FILE, path }, .sought_debug_frame = true };
	size_t nr_rules = 0, nr_records = 0;
	struct pl_rule rule;

	if (!pl_file_bytes_open(&module.code.file, path, 0))
		return false;
	if (pl_elf_open(&module.elf, &module.code) == 0 && module.elf.elf)
		module.eh_frame = dwarf_getcfi_elf(module.elf.elf);
	pl_vec_for_each(segment, &module.elf.segments) {
		for (uint64_t i = 0; segment->is_code && i < PLACES_PER_SEGMENT; i++) {
			if (pl_rule_compile(&pool, &module,
					    segment->offset +
						    segment->size / PLACES_PER_SEGMENT * i,
					    &rule) != 0 ||
			    rule.kind != PL_RULE_PLAIN)
				continue;
			nr_rules++;
			nr_records += pl_arch_has_frame_record(&pool, &rule);
		}
	}
	if (module.eh_frame)
		dwarf_cfi_end(module.eh_frame);
	pl_elf_close(&module.elf);
	pl_file_bytes_close(&module.code.file);
	/* Functions that call none, and the starts and ends of the others, do without. */
	return nr_records > nr_rules / 5;
}
