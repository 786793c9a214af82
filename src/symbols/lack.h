/* Why a frame has no name, or no lines. */
#pragma once

enum pl_lack {
	PL_LACKS_NOTHING,

	/* It has no name. */
	PL_LACKS_FILE, /* The code's `fate` tells why. */
	PL_LACKS_OLD_CONTENTS,
	PL_LACKS_SYMBOLS,
	PL_LACKS_JIT_MAP,
	PL_LACKS_JIT_NAME, /* in a map that has others */

	/* It has debug information, which is not to be had. */
	PL_LACKS_READER, /* The process that reads it has failed. */
	PL_LACKS_ZSTD,
	PL_LACKS_DWP_READER,
	PL_LACKS_DWO,
	PL_LACKS_DWZ,
};
