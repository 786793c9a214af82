/* Tells processes of one name apart in little room, by the rarest words of their arguments. */
#pragma once

#include "base/names.h"

/* All zeros is an empty set. */
struct pl_namesakes {
	struct pl_names keys; /* Each is a name and a word. The empty word counts the processes. */
	PL_VEC(struct pl_word_tally {
		size_t nr_processes;
		size_t last_process;
	})
	tallies; /* By the id of the key, less 1. */
	size_t nr_processes;
	PL_VEC(char) key; /* Room to put one together. */
};

int pl_namesakes_add(struct pl_namesakes *set, const char *name, const char *arguments);

/*
 * After all have been added: writes at most `room` bytes of a process's arguments and a terminator,
 * with "..." for what is left out. `room` is at least 16.
 */
int pl_namesakes_tell_apart(struct pl_namesakes *set, const char *name, const char *arguments,
			    char *brief, size_t room);

void pl_namesakes_free(struct pl_namesakes *set);
