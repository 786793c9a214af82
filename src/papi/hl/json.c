/*
 * Logs as JSON, in PAPI's layout, where every number is a string. PAPI's scripts take any unknown
 * key of a region for an event, so what we add stands outside the regions.
 */
#include <string.h>

#include "base/clock.h"
#include "base/figure.h"
#include "base/print.h"
#include "papi/hl/hl.h"

#define NONE (-1)

/* Columns from 0 up are events. */
#define COLUMN_CYCLES (-2)
#define COLUMN_TIME (-1)

struct read {
	const struct pl_hl_mark *mark;
	long next;
};

struct region {
	const struct pl_hl_mark *begin;
	const struct pl_hl_mark *end; /* The last mark with values, up to the region's end. */
	uint64_t end_ticks;
	long parent;
	long first_read;
	long last_read;
	enum pl_hl_mark_kind ending;
};

/* One thread's log, with its marks matched up. */
struct replay {
	PL_VEC(struct region) regions;
	PL_VEC(struct read) reads;
	uint64_t scale; /* A copy of pl_tick_scale(). */
	long innermost;
	const struct pl_hl_mark *latest; /* The last mark so far that has values. */
};

static int replay_read(struct replay *replay, struct region *region, const struct pl_hl_mark *mark)
{
	long index = (long)replay->reads.count;

	if (pl_vec_push(&replay->reads, (struct read){ mark, NONE }))
		return -ENOMEM;
	if (region->last_read == NONE)
		region->first_read = index;
	else
		replay->reads.items[region->last_read].next = index;
	region->last_read = index;
	return 0;
}

static void replay_end(struct replay *replay, enum pl_hl_mark_kind ending, uint64_t ticks)
{
	struct region *region = &replay->regions.items[replay->innermost];

	region->end = replay->latest;
	region->end_ticks = ticks;
	region->ending = ending;
	replay->innermost = region->parent;
}

static int replay_mark(struct replay *replay, const struct pl_hl_mark *mark)
{
	enum pl_hl_mark_kind kind = pl_hl_kind(mark);

	if (kind != PL_HL_LOST)
		replay->latest = mark;
	if (kind == PL_HL_BEGIN) {
		struct region region = { .begin = mark,
					 .parent = replay->innermost,
					 .first_read = NONE,
					 .last_read = NONE };

		replay->innermost = (long)replay->regions.count;
		return pl_vec_push(&replay->regions, region);
	}
	if (replay->innermost == NONE)
		return 0;
	if (kind == PL_HL_READ)
		return replay_read(replay, &replay->regions.items[replay->innermost], mark);
	replay_end(replay, kind, mark->ticks);
	return 0;
}

/* It stops at the time `until`, so that a thread that goes on marking cannot hold up the exit. */
static int replay_log(struct replay *replay, const struct pl_hl_log *log, uint64_t until)
{
	const struct pl_hl_chunk *next;
	bool late = false;

	for (const struct pl_hl_chunk *chunk = log->first; chunk && !late; chunk = next) {
		/* `next` is read before `used`, since a chunk that has a successor is complete. */
		next = __atomic_load_n(&chunk->next, __ATOMIC_ACQUIRE);

		size_t used = __atomic_load_n(&chunk->used, __ATOMIC_ACQUIRE);

		for (size_t at = 0; at < used && !late; at += pl_hl_mark_size()) {
			const struct pl_hl_mark *mark = (const void *)(chunk->marks + at);

			late = mark->ticks > until;
			if (!late && replay_mark(replay, mark))
				return -ENOMEM;
		}
	}
	while (replay->innermost != NONE)
		replay_end(replay, PL_HL_LOST, until);
	return 0;
}

/* JSON has no way to say a byte that is not UTF-8, so such a byte becomes the text \xNN. */
static void write_string(FILE *file, const char *text)
{
	fputc('"', file);
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		unsigned char byte = (unsigned char)*text;

		length = pl_utf8_length(text, left);
		if (!length)
			fprintf(file, "\\\\x%02x", byte);
		else if (byte == '"' || byte == '\\')
			fprintf(file, "\\%c", byte);
		else if (byte < ' ' || byte == 0x7f)
			fprintf(file, "\\u%04x", byte);
		else
			fwrite(text, 1, length, file);
		length = pl_max(length, 1);
	}
	fputc('"', file);
}

static long long value_at(const struct replay *replay, const struct region *region, int column,
			  const struct pl_hl_mark *mark, uint64_t ticks)
{
	uint64_t elapsed = pl_mul_q32(pl_minus(ticks, region->begin->ticks), replay->scale);

	if (column == COLUMN_CYCLES)
		return (long long)pl_mul_div(elapsed, pl_papi_hz(), NS_PER_S);
	if (column == COLUMN_TIME)
		return (long long)elapsed;
	if (pl_hl_config.events[column].instant)
		return mark->values[column];
	return mark->values[column] - region->begin->values[column];
}

static void write_value(FILE *file, int column, long long value)
{
	double real;

	if (column < 0 || !pl_hl_config.events[column].is_real) {
		fprintf(file, "\"%lld\"", value);
		return;
	}
	/* PAPI's scripts take every value for an integer. */
	memcpy(&real, &value, sizeof(real));
	fprintf(file, "\"%.0f\"", real);
}

static void write_column(FILE *file, const struct replay *replay, const struct region *region,
			 int column, const char *name)
{
	long long value = value_at(replay, region, column, region->end, region->end_ticks);
	int number = 0;

	fputs(",\n          ", file);
	write_string(file, name);
	fputs(region->first_read == NONE ? ":" : ":{\n            \"region_value\":", file);
	write_value(file, column, value);
	if (region->first_read == NONE)
		return;
	for (long i = region->first_read; i != NONE; i = replay->reads.items[i].next) {
		const struct pl_hl_mark *mark = replay->reads.items[i].mark;

		fprintf(file, ",\n            \"read_%d\":", ++number);
		write_value(file, column, value_at(replay, region, column, mark, mark->ticks));
	}
	fputs("\n          }", file);
}

static void write_region(FILE *file, const struct replay *replay, size_t id)
{
	const struct region *region = &replay->regions.items[id];

	fprintf(file, "%s\n        \"%zu\":{\n          \"name\":", id ? "," : "", id);
	write_string(file, region->begin->name);
	fprintf(file, ",\n          \"parent_region_id\":\"%ld\"", region->parent);
	write_column(file, replay, region, COLUMN_CYCLES, "cycles");
	write_column(file, replay, region, COLUMN_TIME, "real_time_nsec");
	for (int i = 0; i < pl_hl_config.nr_events; i++)
		write_column(file, replay, region, i, pl_hl_config.events[i].name);
	fputs("\n        }", file);
}

/* An open region is "measured" up to where counting stopped, or "partial" to an earlier mark. */
static void write_open_regions(FILE *file, const struct replay *replay)
{
	bool any = false;

	for (size_t id = 0; id < replay->regions.count; id++) {
		enum pl_hl_mark_kind ending = replay->regions.items[id].ending;

		if (ending == PL_HL_END)
			continue;
		fprintf(file, ",%s\n        \"%zu\":\"%s\"",
			any ? "" : "\n      \"open_regions\":{", id,
			pl_quality_name(ending == PL_HL_CUT ? PERFLOOM_MEASURED :
							      PERFLOOM_PARTIAL));
		any = true;
	}
	if (any)
		fputs("\n      }", file);
}

static void free_replay(struct replay *replay)
{
	pl_vec_free(&replay->regions);
	pl_vec_free(&replay->reads);
}

static int write_thread(FILE *file, size_t index, const struct pl_hl_log *log, uint64_t until)
{
	pl_cleanup(free_replay) struct replay replay = { .scale = pl_tick_scale(),
							 .innermost = NONE };

	PL_TRY(replay_log(&replay, log, until));
	fprintf(file, "%s\n    \"%zu\":{\n      \"regions\":{", index ? "," : "", index);
	for (size_t id = 0; id < replay.regions.count; id++)
		write_region(file, &replay, id);
	fputs("\n      }", file);
	write_open_regions(file, &replay);
	fprintf(file, ",\n      \"tid\":\"%d\"\n    }", log->tid);
	return 0;
}

static void write_process(FILE *file)
{
	const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();

	fprintf(file, "  \"papi_version\":\"%d.%d.%d.%d\",\n  \"cpu_info\":",
		PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION),
		PAPI_VERSION_REVISION(PAPI_VERSION), PAPI_VERSION_INCREMENT(PAPI_VERSION));
	write_string(file, hardware->model_string);
	fprintf(file, ",\n  \"max_cpu_rate_mhz\":\"%d\",\n  \"min_cpu_rate_mhz\":\"%d\",\n",
		hardware->cpu_max_mhz, hardware->cpu_min_mhz);
	fprintf(file, "  \"pid\":\"%d\",\n", getpid());
	if (pl_hl_config.rank >= 0)
		fprintf(file, "  \"rank\":\"%d\",\n", pl_hl_config.rank);
}

static void write_events(FILE *file)
{
	fputs("  \"event_definitions\":{", file);
	for (int i = 0; i < pl_hl_config.nr_events; i++) {
		const struct pl_hl_event *event = &pl_hl_config.events[i];

		fputs(i ? ",\n    " : "\n    ", file);
		write_string(file, event->name);
		fprintf(file,
			":{\n      \"component\":\"%s\",\n      \"type\":\"%s\",\n"
			"      \"quality\":\"%s\"\n    }",
			pl_papi_component(pl_papi_component_of(event->code))->name,
			event->instant ? "instant" : "delta", pl_quality_name(event->quality));
	}
	fputs("\n  },\n", file);
	for (size_t i = 0; i < pl_hl_config.left_out.count; i++) {
		fputs(i ? "," : "  \"events_left_out\":[", file);
		write_string(file, pl_hl_config.left_out.items[i]);
	}
	if (pl_hl_config.left_out.count)
		fputs("],\n", file);
}

int pl_hl_write_json(FILE *file, struct pl_hl_log *const *logs, size_t count)
{
	uint64_t until = pl_hl_ticks();
	int err = 0;

	fputs("{\n", file);
	write_process(file);
	write_events(file);
	fputs("  \"threads\":{", file);
	for (size_t i = 0; i < count && !err; i++)
		err = write_thread(file, i, logs[i], until);
	/* What was written stays valid JSON after a failure, since stdout cannot take it back. */
	fputs("\n  }\n}\n", file);
	return err;
}
