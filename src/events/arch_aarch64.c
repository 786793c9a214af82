/* Which arm64 CPU this is. */
#include "base/file.h"
#include "events/preset_table.h"

const struct pl_preset_cpu *pl_preset_cpu_detect(void)
{
	static const char path[] = "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1";
	char text[32];

	if (pl_read_text(path, text, sizeof(text)) <= 0)
		return &pl_generic_cpu;
	return pl_preset_cpu_by_midr(strtoull(text, NULL, 16));
}
