/* What --from and --to mean for those who show a profile. */
#pragma once

#include "profile/profile.h"

/* The end of the part of the run that is shown. */
static inline uint64_t pl_shown_end_ns(const struct pl_overview *overview)
{
	return pl_min(overview->window.to_ns ?: UINT64_MAX, overview->run.wall_ns);
}

/* Sums are partial if the run went on after the profile was saved, unless --to ends before that. */
static inline enum perfloom_quality pl_quality_of_sums(const struct pl_overview *overview,
						       enum perfloom_quality otherwise)
{
	return overview->run.finished || pl_shown_end_ns(overview) < overview->run.wall_ns ?
		       otherwise :
		       PERFLOOM_PARTIAL;
}

struct pl_window_text {
	char text[320];
};

/* Says which part of the run is shown, and how finely. The text is empty for the whole run. */
struct pl_window_text pl_describe_window(const struct pl_overview *overview);
