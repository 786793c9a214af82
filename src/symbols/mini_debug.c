#include "symbols/mini_debug.h"

#include <lzma.h>

#define MOST_BYTES (256 << 20) /* of the result, and of the decoder's own memory */

bool pl_unpack_mini_debug(Elf *elf, struct pl_file_bytes *file)
{
	Elf_Data *packed = elf_rawdata(pl_section(elf, ".gnu_debugdata"), NULL);
	pl_cleanup(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	pl_autovec PL_VEC(char) bytes = { 0 };

	if (!packed || !packed->d_buf)
		return false;

	lzma_ret result = lzma_stream_decoder(&stream, MOST_BYTES, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (result == LZMA_OK && bytes.count < MOST_BYTES &&
	       pl_vec_reserve(&bytes.items, &bytes.capacity, 2 * bytes.count + 4096, 1)) {
		stream.next_out = (uint8_t *)bytes.items + bytes.count;
		stream.avail_out = bytes.capacity - bytes.count;
		result = lzma_code(&stream, LZMA_FINISH);
		bytes.count = stream.total_out;
	}
	if (result == LZMA_STREAM_END)
		*file = (struct pl_file_bytes){ pl_steal(&bytes.items), bytes.count,
						.copied = true };
	return result == LZMA_STREAM_END;
}
