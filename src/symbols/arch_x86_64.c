/* PLT entries on x86-64. */
#include "symbols/plt.h"

uint64_t pl_arch_plt_slot(const struct pl_plt *plt, uint64_t offset)
{
	const uint8_t *code = plt->code;
	uint64_t size = plt->entry_size == 8 ? 8 : 16, start = offset & -size;
	int32_t distance;

	/* jmp *distance(%rip), perhaps after endbr64 and a prefix */
	for (uint64_t at = start; at + 6 <= pl_min(start + size, plt->size); at++) {
		if (code[at] == 0xff && code[at + 1] == 0x25) {
			memcpy(&distance, code + at + 2, sizeof(distance));
			return plt->address + at + 6 + (uint64_t)distance;
		}
	}
	return 0;
}
