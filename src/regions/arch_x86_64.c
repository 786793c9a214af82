#include <elf.h>

#include "regions/imports.h"

bool pl_arch_is_import_slot(uint32_t type)
{
	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}
