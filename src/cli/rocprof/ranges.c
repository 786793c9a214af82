#include "cli/rocprof/ranges.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"

#define SEPARATORS PL_BLANKS ","

/* These two skip blanks, and then consume what follows only if it is what they look for. */

static bool take_char(const char **text, char wanted)
{
	*text += strspn(*text, PL_BLANKS);

	bool found = **text == wanted;

	*text += found;
	return found;
}

static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	*text += strspn(*text, PL_BLANKS);
	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 10);
	if (*number == UINT64_MAX)
		return false;
	*text = end;
	return true;
}

/* Parses numbers from `least` up, and ranges such as 5-8. The caller words an -EINVAL. */
static int parse_list(const char *text, const char *separators, uint64_t least,
		      pl_rocprof_ranges *ranges)
{
	while (*(text += strspn(text, separators))) {
		uint64_t first, last;

		if (!take_number(&text, &first))
			return -EINVAL;
		last = first;
		if ((take_char(&text, '-') && !take_number(&text, &last)) || first < least ||
		    last < first)
			return -EINVAL;
		PL_TRY(pl_vec_push(ranges, (struct pl_rocprof_range){ first, last }));
	}
	return 0;
}

int pl_rocprof_parse_iterations(const char *label, const char *text, pl_rocprof_ranges *ranges)
{
	int err = parse_list(text, SEPARATORS "[]", 1, ranges);

	return err == -EINVAL ?
		       pl_fail(EINVAL,
			       "%s takes numbers from 1 and ranges, as in [1,3,5-8], not '%s'",
			       label, text) :
		       err;
}

int pl_rocprof_parse_gpus(const char *text, pl_rocprof_ranges *ranges)
{
	int err = parse_list(text, SEPARATORS, 0, ranges);

	return err == -EINVAL ? pl_fail(EINVAL, "gpu: takes numbers from 0, not '%s'", text) : err;
}

int pl_rocprof_parse_range(const char *text, pl_rocprof_ranges *ranges)
{
	const char *rest = text;
	uint64_t first = 0, end = UINT64_MAX;

	if (!*text)
		return 0;

	bool has_first = take_number(&rest, &first);

	if (take_char(&rest, ':'))
		take_number(&rest, &end);
	else if (has_first)
		end = first + 1;
	if (*rest || end <= first)
		return pl_fail(
			EINVAL,
			"range: takes 3:9 (launches 3 to 8, counted from 0), 3: or 3, not '%s'",
			text);
	return pl_vec_push(ranges, (struct pl_rocprof_range){ first, end - 1 });
}

/* Takes a time and the colon after it. */
static bool take_time(const char **text, uint64_t unit_ns, uint64_t *ns)
{
	char *end;
	double exact = strtod(*text, &end) * (double)unit_ns;

	if (end == *text || !(exact >= 0))
		return false;
	*ns = (uint64_t)llround(fmin(exact, 0x1p62));
	*text = end;
	return take_char(text, ':');
}

int pl_rocprof_parse_period(const char *label, const char *text, uint64_t unit_ns,
			    struct pl_rocprof_period *period)
{
	const char *rest = text;

	if (take_time(&rest, unit_ns, &period->delay_ns) &&
	    take_time(&rest, unit_ns, &period->length_ns) && period->length_ns &&
	    take_number(&rest, &period->repeats) && !rest[strspn(rest, PL_BLANKS)])
		return 0;
	return pl_fail(EINVAL, "%s takes DELAY:LENGTH:REPEATS, as in 0.5:2:1, not '%s'", label,
		       text);
}
