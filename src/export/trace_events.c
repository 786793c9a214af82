#include "export/trace_events.h"

/* So many digits give whole nanoseconds in a run of eleven days. */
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

static double microseconds(uint64_t ns)
{
	return (double)ns / 1000;
}

/* Takes over `rest`, which has the members of this kind of event. */
static int put_trace_event(struct pl_trace_file *file, const char *phase,
			   struct pl_trace_track track, const char *name, json_t *rest)
{
	json_auto_t *event = json_pack("{ss ss sI sI}", "ph", phase, "name", name, "pid",
				       (json_int_t)track.pid, "tid", (json_int_t)track.tid);

	if (json_object_update_new(event, rest) != 0)
		return pl_fail_memory();
	fputs(file->nr_events++ ? ",\n" : "\n", file->out);
	if (json_dumpf(event, file->out, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS)) != 0)
		return pl_fail_errno("cannot write the output");
	return pl_json_check();
}

int pl_trace_name(struct pl_trace_file *file, struct pl_trace_track track, const char *name)
{
	return put_trace_event(
		file, "M", track, track.tid ? "thread_name" : "process_name",
		json_pack("{ss si s{ss}}", "cat", "__metadata", "ts", 0, "args", "name", name));
}

int pl_trace_slice(struct pl_trace_file *file, struct pl_trace_track track, const char *category,
		   const char *name, uint64_t start_ns, uint64_t end_ns, json_t *args)
{
	file->nr_slices++;
	return put_trace_event(file, "X", track, name,
			       json_pack("{ss sf sf so}", "cat", category, "ts",
					 microseconds(start_ns), "dur",
					 microseconds(pl_minus(end_ns, start_ns)), "args", args));
}

int pl_trace_arrow_end(struct pl_trace_file *file, struct pl_trace_track track, bool is_head,
		       uint64_t id, uint64_t ns)
{
	return put_trace_event(file, is_head ? "f" : "s", track, "launch",
			       json_pack("{ss sf so ss*}", "cat", PL_TRACE_GPU_CATEGORY, "ts",
					 microseconds(ns), "id", pl_json_number(id), "bp",
					 is_head ? "e" : NULL));
}
