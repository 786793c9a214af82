/*
 * MiniDebugInfo, which Fedora and RHEL leave in a stripped file: the section .gnu_debugdata holds
 * an ELF file with the names of the other functions, compressed with xz.
 */
#pragma once

#include "symbols/elf.h"

/* False if there is none, or if it is damaged. */
bool pl_unpack_mini_debug(Elf *elf, struct pl_file_bytes *file);
