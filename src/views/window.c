#include "views/window.h"

#include "base/clock.h"
#include "base/print.h"

static void print_moment(struct pl_printer *printer, uint64_t ns)
{
	pl_print_number(printer, ns / NS_PER_S);
	if (ns % NS_PER_S)
		pl_print_char(printer, '.');
	for (uint64_t rest = ns % NS_PER_S; rest; rest = rest * 10 % NS_PER_S)
		pl_print_number(printer, rest * 10 / NS_PER_S);
	pl_print_text(printer, " s");
}

struct pl_window_text pl_describe_window(const struct pl_overview *overview)
{
	struct pl_window_text words = { "" };
	struct pl_printer printer = PL_PRINTER(words.text, -1);

	if (!pl_window_is_set(overview->window))
		return words;
	pl_print_text(&printer, "This is the run from ");
	print_moment(&printer, overview->window.from_ns);
	pl_print_text(&printer, " to ");
	if (pl_shown_end_ns(overview) < overview->run.wall_ns)
		print_moment(&printer, overview->window.to_ns);
	else
		pl_print_text(&printer, "its end");
	pl_print_char(&printer, '.');
	if (!overview->sampling.slice_ns)
		return words;
	pl_print_text(&printer, " The times of samples are known to ");
	pl_print_duration(&printer, overview->sampling.slice_ns);
	pl_print_text(&printer,
		      overview->sampling.thinned ?
			      ", and for rare stacks only as a random draw, as the run is long." :
			      ".");
	return words;
}
