#include "export/trace_events.h"

/* The significant digits of the reals among an event's arguments. */
#define DIGITS 15

int pl_trace_begin(struct pl_trace_file *file, const struct pl_overview *overview)
{
	json_auto_t *about = json_pack("{ss ss s[]}", "command", overview->run.command, "host",
				       overview->run.host, "lost");

	if (!about)
		return pl_fail_memory();
	pl_vec_for_each(note, &overview->notes)
		if (note->is_loss)
			PL_TRY(pl_json_append(json_object_get(about, "lost"),
					      json_string(note->text)));
	fputs("{\"displayTimeUnit\":\"ns\",\"otherData\":", file->out);
	json_dumpf(about, file->out, JSON_COMPACT);
	fputs(",\"traceEvents\":[", file->out);
	return pl_json_check();
}

void pl_trace_end(struct pl_trace_file *file)
{
	fputs("\n]}\n", file->out);
}

/* Times are microseconds, which three decimals make exact. */
static void add_time(struct pl_line *line, uint64_t ns)
{
	char decimals[] = { '.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
			    (char)('0' + ns % 10) };

	pl_line_number(line, ns / 1000);
	if (ns % 1000)
		pl_line_add(line, decimals, sizeof(decimals));
}

/* Events are put together by hand, since Jansson takes ten times as long for each. */
static void begin_event(struct pl_trace_file *file, char phase, struct pl_trace_track track,
			const char *category, const char *name, uint64_t ns)
{
	struct pl_line *line = &file->line;

	if (file->nr_events++)
		pl_line_text(line, ",");
	pl_line_text(line, "\n{\"ph\":\"");
	pl_line_add(line, &phase, 1);
	pl_line_text(line, "\",\"name\":");
	pl_json_add_text(line, name);
	pl_line_text(line, ",\"pid\":");
	pl_line_number(line, track.pid);
	pl_line_text(line, ",\"tid\":");
	pl_line_number(line, track.tid);
	pl_line_text(line, ",\"cat\":\"");
	pl_line_text(line, category);
	pl_line_text(line, "\",\"ts\":");
	add_time(line, ns);
}

static int end_event(struct pl_trace_file *file)
{
	pl_line_text(&file->line, "}");
	PL_TRY(pl_json_check());
	PL_TRY(pl_line_write(&file->line, file->out));
	return ferror_unlocked(file->out) ? pl_fail_errno("cannot write the output") : 0;
}

int pl_trace_name(struct pl_trace_file *file, struct pl_trace_track track, const char *name)
{
	begin_event(file, 'M', track, "__metadata", track.tid ? "thread_name" : "process_name", 0);
	pl_line_text(&file->line, ",\"args\":{\"name\":");
	pl_json_add_text(&file->line, name);
	pl_line_text(&file->line, "}");
	return end_event(file);
}

int pl_trace_slice(struct pl_trace_file *file, struct pl_trace_track track, const char *category,
		   const char *name, uint64_t start_ns, uint64_t end_ns, json_t *args)
{
	file->nr_slices++;
	begin_event(file, 'X', track, category, name, start_ns);
	pl_line_text(&file->line, ",\"dur\":");
	add_time(&file->line, pl_minus(end_ns, start_ns));
	pl_line_text(&file->line, ",\"args\":");
	if (args)
		pl_json_add(&file->line, args, DIGITS);
	else
		pl_line_text(&file->line, "{}");
	return end_event(file);
}

int pl_trace_arrow_end(struct pl_trace_file *file, struct pl_trace_track track, bool is_head,
		       uint64_t id, uint64_t ns)
{
	begin_event(file, is_head ? 'f' : 's', track, PL_TRACE_GPU_CATEGORY, "launch", ns);
	pl_line_text(&file->line, ",\"id\":");
	pl_line_number(&file->line, id);
	if (is_head)
		pl_line_text(&file->line, ",\"bp\":\"e\"");
	return end_event(file);
}
