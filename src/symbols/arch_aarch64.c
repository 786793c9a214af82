/* PLT entries on arm64. */
#include "symbols/plt.h"

uint64_t pl_arch_plt_slot(const struct pl_plt *plt, uint64_t offset)
{
	const uint8_t *code = plt->code;
	const uint32_t bti_c = 0xd503245f;
	uint32_t pair[2];
	uint64_t at = offset & -4;

	if (at + 4 <= plt->size && memcmp(code + at, &bti_c, 4) == 0)
		at += 4;
	/* adrp x16, page; ldr x17, [x16, offset] */
	for (int tries = 0; tries < 6; tries++, at -= 4) {
		if (at >= plt->size || plt->size - at < sizeof(pair))
			continue;
		memcpy(pair, code + at, sizeof(pair));
		if ((pair[0] & 0x9f00001f) == 0x90000010) {
			uint64_t pages = (pair[0] >> 5 & 0x7ffff) << 2 | (pair[0] >> 29 & 3);

			pages = (pages ^ 0x100000) - 0x100000; /* it has a sign */
			return ((plt->address + at) & -4096) + (pages << 12) +
			       (pair[1] >> 10 & 0xfff) * 8;
		}
	}
	return 0;
}
