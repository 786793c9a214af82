/* The kernel's symbols: lines of "ADDRESS TYPE NAME", perhaps with a module after a tab. */
#include <stdio.h>

#include "base/file.h"
#include "base/memstream.h"
#include "symbols/table.h"

#define KALLSYMS "/proc/kallsyms"

/*
 * A user who may not see addresses gets 0 for all. Per-CPU variables, which come first, have low
 * ones.
 */
bool pl_kernel_symbols_are_readable(void)
{
	char text[1024];

	pl_read_text(KALLSYMS, text, sizeof(text));
	for (const char *line = text; line; line = strchr(line + 1, '\n'))
		if (strtoull(line, NULL, 16))
			return true;
	return false;
}

int pl_read_kernel_symbols(struct pl_symbol_table *table)
{
	pl_autofclose FILE *file = fopen(KALLSYMS, "re");
	struct pl_file_bytes *text = &table->files[0];

	*text = (struct pl_file_bytes){ .copied = true };
	if (!file || getdelim(&text->bytes, &text->size, '\0', file) <= 0)
		return 0;
	for (char *rest = text->bytes, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);

		if (strlen(line) > 3 && strchr("tTwW", line[1]))
			PL_TRY(pl_symbols_add(table, address, 0,
					      (struct pl_symbol){ line + 3, strcspn(line + 3, "\t"),
								  line[1] == 't' }));
	}
	pl_ranges_sort(&table->ranges);
	return 0;
}
