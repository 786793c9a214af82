/* The bytes of a file, held with no descriptor, also after the file is deleted. */
#pragma once

#include <sys/stat.h>

#include "base/util.h"

/* All zeros is none. The bytes are writable, as libelf needs, and private. */
struct pl_file_bytes {
	char *bytes;
	size_t size;
	uint64_t inode, modified_ns;
	uid_t owner;
	bool copied;
};

/*
 * Takes only a regular file, and only one with that inode, unless it is 0. If the file shrinks
 * later, the lost part reads as zeros.
 */
bool pl_file_bytes_open(struct pl_file_bytes *file, const char *path, uint64_t inode);
PL_PRINTF(3, 4)
bool pl_file_bytes_openf(struct pl_file_bytes *file, uint64_t inode, const char *format, ...);
void pl_file_bytes_close(struct pl_file_bytes *file);

bool pl_file_bytes_from_memory(struct pl_file_bytes *file, const void *bytes, size_t size);

/* Makes it independent of later writes to the file. */
bool pl_file_bytes_detach(struct pl_file_bytes *file);

/* Whether the file at `path` is the same one, with other contents by now. */
bool pl_file_bytes_are_overwritten(const struct pl_file_bytes *file, const char *path);
