#include "cli/perf_habits.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

static bool is_among(const char *words, const char *word)
{
	for (const char *end; *words; words = end + (*end == ' ')) {
		end = strchrnul(words, ' ');
		if (strncmp(words, word, (size_t)(end - words)) == 0 && !word[end - words])
			return true;
	}
	return false;
}

static const char *find_exactly(const char *command, const char *word)
{
	for (const struct pl_perf_habit *habit = pl_perf_habits; habit->words; habit++)
		if ((*command ? is_among(habit->commands, command) : !*habit->commands) &&
		    is_among(habit->words, word))
			return habit->advice;
	return NULL;
}

/* perf takes each of its long flags also with "no-" put in front, or taken away. */
static const char *find_advice(const char *command, const char *word)
{
	const char *advice = find_exactly(command, word);
	char opposite[80];

	if (advice || !*command || !pl_starts_with(word, "--"))
		return advice;
	if (pl_starts_with(word, "--no-"))
		snprintf(opposite, sizeof(opposite), "--%s", word + strlen("--no-"));
	else
		snprintf(opposite, sizeof(opposite), "--no-%s", word + strlen("--"));
	return find_exactly(command, opposite);
}

int pl_refuse_perf_habit(const char *command, const char *word)
{
	const char *advice = find_advice(command, word);

	if (!advice)
		return 0;
	return pl_fail(EINVAL, "'perf %s%s%s' %s", command, *command ? " " : "", word, advice);
}

void pl_add_perf_hint(const char *command, const char *word)
{
	const char *advice = find_exactly(command, word);

	if (advice)
		pl_set_error("%s. 'perf %s %s' %s", perfloom_last_error(), command, word, advice);
}
