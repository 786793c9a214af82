/* PLT entries have no symbols. Each jumps through a slot, whose relocation names the target. */
#pragma once

#include "symbols/elf.h"

struct pl_plt {
	const uint8_t *code;
	uint64_t address, size, entry_size;
};

/* Gives the address of the slot for the entry around `offset`, or 0. */
uint64_t pl_arch_plt_slot(const struct pl_plt *plt, uint64_t offset);

/* Gives the symbol that the PLT entry at this address leads to, or NULL if there is no entry. */
const char *pl_plt_target(const struct pl_elf *elf, uint64_t address);
