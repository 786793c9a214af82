/* Which x86 CPU this is. */
#include <cpuid.h>

#include "events/preset_table.h"

const struct pl_preset_cpu *pl_preset_cpu_detect(void)
{
	uint32_t vendor[4] = { 0 }, eax, ebx, ecx, edx;

	__cpuid(0, eax, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, eax, ebx, ecx, edx);
	return pl_preset_cpu_by_cpuid((const char *)vendor, eax);
}
