#include <elf.h>

#include "regions/imports.h"

bool pl_arch_is_import_slot(uint32_t type)
{
	return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}
