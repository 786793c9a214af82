/*
 * Reads DWARF in a child process, so that a crash of libdw, or its end for lack of memory, costs
 * the lines of one module and not the run. The child stays between questions, since opening a large
 * module takes long. It is a fork, and so knows the files that were open when it started.
 */
#pragma once

#include <stdio.h>

#include "base/names.h"
#include "symbols/elf.h"
#include "symbols/lack.h"

/* A function at an address, as DWARF has it. */
struct pl_source_frame {
	const char *name;      /* perhaps mangled, or empty */
	const char *file;      /* or empty */
	const char *line_file; /* that has the line, or empty */
	uint32_t line;	       /* or 0 */
	uint64_t whole_copy;   /* an address in a copy of it that is not inlined, or 0 */
};

/* All zeros is one that has not started. */
struct pl_dwarf_reader {
	pid_t pid;
	int fd;
	FILE *stream; /* for reading from `fd` */
	bool is_stuck;
	struct pl_names texts;
};

struct pl_dwarf_answer {
	/* The frames of all addresses in turn, each from the outermost function in. */
	PL_VEC(struct pl_source_frame) frames;
	PL_VEC(struct pl_dwarf_end {
		size_t index; /* where the frames of an address end */
		enum pl_lack lack;
	})
	ends;
};

/*
 * Starts the child if need be, and asks it. The texts last until the reader is freed. If the child
 * fails, the answer is empty and this gives false; the next question gets a new child.
 */
bool pl_dwarf_ask(struct pl_dwarf_reader *reader, struct pl_elf *elf, const uint64_t *addresses,
		  size_t count, struct pl_dwarf_answer *answer);

/* Ends the child, as is needed before a question about a file that was opened after its start. */
void pl_dwarf_stop(struct pl_dwarf_reader *reader);

void pl_dwarf_free(struct pl_dwarf_reader *reader);
