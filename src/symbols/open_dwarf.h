/*
 * Opens a module's DWARF, with the other files that it needs. Like scopes.h it is only for the
 * process of dwarf_reader.h, and frees nothing.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf.h"
#include "symbols/lack.h"

struct pl_opened_dwarf {
	Dwarf *dwarf;		      /* or NULL */
	enum pl_lack lack;	      /* of all units */
	enum pl_lack lack_if_unsplit; /* of a unit whose split part libdw does not find */
};

struct pl_opened_dwarf pl_open_dwarf(struct pl_elf *elf);
