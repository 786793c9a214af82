/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What 'record' keeps about the program's code, and the records that tell the collector of it. */
#pragma once

#include "exact/tool.h"

/* A place in a file, which stays the same if the file is mapped elsewhere. */
struct place {
	uint32_t file; /* the tool's own number for it, or 0 for anonymous code */
	uint64_t offset;
};

/* A place at which the program has left or entered a function. There is one for each. */
struct site {
	struct place place;
	uint32_t code;	/* the id of its record, or 0 while it has none */
	uint32_t frame; /* A hint for calls.c: the level of the innermost frame that it has made. */
};

/* Where the runs of a piece go for now; see tallies.c. */
struct claim {
	uint64_t context; /* It holds for this one only. */
	struct pl_exact_tally *tally;
	uint32_t runs_left;
	uint32_t nr_runs; /* that draws have decided on, up to a limit */
};

/* A straight piece of translated code, which runs to its end once it has begun. */
struct piece {
	struct site *site; /* of its last instruction, or NULL until that is needed */
	struct place last;
	struct site *entry;  /* of its first, if that starts a function or a stub */
	struct total *total; /* That function's, for the owner that has called it last; or NULL. */
	Addr function;	     /* its start, or 0 if that is unknown */
	struct claim claim;
	uint32_t code;	    /* the id of its first instruction */
	uint16_t length;    /* in instructions; 0 if it is not counted */
	Bool is_stub;	    /* It only jumps on through a pointer, as an entry of a PLT does. */
	uint32_t effects[]; /* The sum of its instructions', in the columns of totals.h. */
};

struct place place_of(Addr address);

/* Call it when the program maps a file, which may be a new one in the place of another. */
void forget_mapped_files(void);

struct site *site_at(struct place place);

/* Gives the id of the site's instruction. */
uint32_t record_site(struct site *site);

/* Adds a record for an instruction, and gives its id. Those of one piece have consecutive ids. */
uint32_t record_instruction(struct place place, const struct pl_exact_effects *effects);

/* In a forked child: forgets all ids, since those records are the parent's. */
void forget_code_records(void);
