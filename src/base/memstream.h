/* Text that is built with open_memstream(). */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* On failure `*text` is NULL. fclose() alone can report success for text that is cut or gone. */
static inline int pl_close_memstream(FILE *stream, char **text)
{
	bool failed = ferror(stream);

	if (fclose(stream) == 0 && !failed && *text)
		return 0;
	free(*text);
	*text = NULL;
	return pl_fail_memory();
}
