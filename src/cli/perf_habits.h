/* What to tell someone who types a verb or a flag of perf's that perfloom does not have. */
#pragma once

struct pl_perf_habit {
	const char *commands; /* perf's that have it, with blanks; "" for perf itself */
	const char *words;    /* its spellings, with blanks */
	const char *advice;   /* It follows "'perf COMMAND WORD'", and starts with a verb. */
};

/* The first entry that fits counts. The last one is all NULL. */
extern const struct pl_perf_habit pl_perf_habits[];

/* Fails with the advice if the word is one of perf's, and otherwise gives 0. */
int pl_refuse_perf_habit(const char *command, const char *word);

/* For a word that has failed here, and means something else to perf: adds that to the message. */
void pl_add_perf_hint(const char *command, const char *word);
