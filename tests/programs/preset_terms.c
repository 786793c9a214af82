/* Prints the tables of presets for the CPU that LIBPFM_FORCE_PMU names, one term a line, as CSV. */
#include <inttypes.h>
#include <stdio.h>

#include "events/preset_table.h"

static void print_row(const struct pl_preset_row *row)
{
	for (size_t i = 0; i < PL_MAX_TERMS && row->terms[i].factor; i++)
		printf("%s,%d,%s,%#" PRIx64 "\n", pl_preset_at(row->preset)->name,
		       row->terms[i].factor, row->terms[i].event->name, row->terms[i].event->code);
}

int main(void)
{
	const struct pl_preset_cpu *cpu = pl_preset_cpu_find();
	bool printed[PL_NR_PRESETS] = { 0 };

	puts("preset,factor,event,code");
	for (size_t i = 0; i < PL_MAX_CPU_TABLES && cpu->tables[i]; i++) {
		for (const struct pl_preset_row *row = cpu->tables[i]; row->note; row++) {
			if (!printed[row->preset])
				print_row(row);
			printed[row->preset] = true;
		}
	}
	return 0;
}
