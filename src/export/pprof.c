/*
 * pprof's format. Protocol buffers that follow each other are read as one, with their lists joined.
 * So each item is written as a Profile of its own, and the whole is never in memory.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <pprof.pb-c.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "export/export.h"
#include "export/stacks.h"
#include "views/stack_events.h"
#include "views/window.h"

/* pprof wants addresses, and a profile has file offsets. So each module gets a made-up range. */
#define MODULE_SPAN (UINT64_C(1) << 40)

/* A Location of pprof: one real frame, with the frames that are inlined into it. */
struct chain {
	struct {
		uint32_t outer_id; /* The chain that the innermost frame is inlined into, or 0. */
		uint32_t location_id; /* The innermost frame. */
	} key;
	uint32_t nr_frames;
	bool written;
};

struct pprof_writer {
	ProtobufCBuffer buffer;
	gzFile file;
	int error; /* It is kept here, since protobuf-c's callback cannot return an error. */
	struct pl_export_stacks stacks;
	struct pl_stack_events events; /* those of an exact profile; otherwise none */
	struct pl_names texts;
	PL_MAP(struct chain) chains;
	PL_VEC(uint32_t) chain_ids; /* Indexed by stack id. */
	PL_VEC(uint64_t) locations; /* The chains of the current sample. */
};

static void free_pprof_writer(struct pprof_writer *w)
{
	pl_export_stacks_free(&w->stacks);
	pl_names_free(&w->texts);
	pl_map_free(&w->chains);
	pl_vec_free(&w->chain_ids);
	pl_vec_free(&w->locations);
}

static void write_bytes(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	struct pprof_writer *w = container_of(buffer, struct pprof_writer, buffer);

	if (size && !w->error && gzfwrite(bytes, 1, size, w->file) != size)
		w->error = pl_fail_errno("cannot write the output");
}

/* Writes a Profile that has one item in one of its lists. */
#define PUT_ITEM(w, list, item)                                      \
	do {                                                         \
		Pprof__Profile part = PPROF__PROFILE__INIT;          \
		__typeof__(*part.list) only = (item);                \
                                                                     \
		part.list = &only;                                   \
		part.n_##list = 1;                                   \
		pprof__profile__pack_to_buffer(&part, &(w)->buffer); \
	} while (0)

/* Gives the index of a text, and writes it if it is new. */
static int64_t text_index(struct pprof_writer *w, const char *text)
{
	size_t known = pl_names_count(&w->texts);
	uint32_t id = pl_names_add(&w->texts, text, strlen(text));

	if (!id)
		w->error = -ENOMEM;
	if (id > known)
		PUT_ITEM(w, texts, (char *)text);
	return (int64_t)id - 1;
}

static Pprof__Quantity make_quantity(struct pprof_writer *w, const char *name, const char *unit)
{
	Pprof__Quantity quantity = PPROF__QUANTITY__INIT;

	quantity.name_text = text_index(w, name);
	quantity.unit_text = text_index(w, unit);
	return quantity;
}

static void put_model(struct pprof_writer *w, const struct pl_overview *overview, const char *event)
{
	char text[512];

	if (!*pl_model_of(overview, event))
		return;
	snprintf(text, sizeof(text), "%.128s is simulated, with %.320s", event,
		 pl_model_of(overview, event));
	PUT_ITEM(w, comment_text, text_index(w, text));
}

static void put_header(struct pprof_writer *w, const struct pl_overview *overview)
{
	const struct pl_sampling_record *sampling = &overview->sampling;
	bool of_regions = w->stacks.of_regions;
	enum pl_time time = of_regions ? PL_WALL_TIME : w->stacks.filter->time;
	Pprof__Quantity count = make_quantity(w,
					      of_regions	  ? "calls" :
					      time == PL_GPU_TIME ? "launches" :
								    "samples",
					      "count");
	struct pl_weight kind = pl_weight_of(overview, time);
	Pprof__Quantity weight =
		make_quantity(w, kind.name, kind.is_time ? "nanoseconds" : "count");
	Pprof__Profile header = PPROF__PROFILE__INIT;

	/* pprof opens with the last quantity. */
	PUT_ITEM(w, quantities, &count);
	for (size_t i = 1; i < w->events.count; i++) {
		Pprof__Quantity other = make_quantity(w, w->events.items[i].name, "count");

		PUT_ITEM(w, quantities, &other);
	}
	PUT_ITEM(w, quantities, &weight);
	header.started_unix_ns =
		(int64_t)(overview->run.started_unix_ns + overview->window.from_ns);
	header.wall_ns = (int64_t)(pl_shown_end_ns(overview) - overview->window.from_ns);
	header.period_quantity = &weight;
	header.period = pl_time_is_of_event(time) ? (int64_t)sampling->period : 0;
	pprof__profile__pack_to_buffer(&header, &w->buffer);

	PUT_ITEM(w, comment_text, text_index(w, overview->run.command));
	if (of_regions)
		PUT_ITEM(w, comment_text,
			 text_index(w, "No samples: the stacks are regions, by wall time."));
	for (size_t i = 0; i < w->events.count; i++)
		put_model(w, overview, w->events.items[i].name);
	if (w->events.count && pl_has_drawn_callers(overview))
		PUT_ITEM(w, comment_text, text_index(w, PL_DRAWN_CALLERS));
	pl_vec_for_each(note, &overview->notes)
		if (note->is_loss)
			PUT_ITEM(w, comment_text, text_index(w, note->text));
}

static void put_mappings(struct pprof_writer *w)
{
	const struct pl_samples *s = &w->stacks.samples;

	for (size_t i = 0; i < s->modules.count; i++) {
		Pprof__Mapping mapping = PPROF__MAPPING__INIT;

		mapping.id = i + 1;
		mapping.start = mapping.id * MODULE_SPAN;
		mapping.end = mapping.start + MODULE_SPAN - 1;
		mapping.path_text = text_index(w, s->modules.items[i].path);
		mapping.build_id_text = text_index(w, s->modules.items[i].build_id);
		mapping.has_functions = mapping.has_files = true;
		mapping.has_lines = mapping.has_inlined_frames = true;
		PUT_ITEM(w, mappings, &mapping);
	}
}

static void put_functions(struct pprof_writer *w)
{
	const struct pl_samples *s = &w->stacks.samples;

	for (size_t i = 0; i < s->functions.count; i++) {
		Pprof__Function function = PPROF__FUNCTION__INIT;

		function.id = i + 1;
		function.name_text = text_index(w, s->functions.items[i].name);
		function.file_text = text_index(w, s->functions.items[i].file);
		PUT_ITEM(w, functions, &function);
	}
}

static int find_chains(struct pprof_writer *w)
{
	const struct pl_samples *s = &w->stacks.samples;

	PL_TRY(pl_vec_push(&w->chain_ids, 0));
	pl_vec_for_each(stack, &s->stacks) {
		bool inlined = s->locations.items[stack->location_id - 1].inlined;
		uint32_t outer_id = inlined ? w->chain_ids.items[stack->parent_id] : 0;
		struct chain *chain = pl_map_get(&w->chains, { outer_id, stack->location_id });

		if (!chain)
			return -ENOMEM;
		chain->nr_frames = outer_id ? w->chains.items[outer_id - 1].nr_frames + 1 : 1;
		PL_TRY(pl_vec_push(&w->chain_ids, pl_map_id(&w->chains, chain)));
	}
	return 0;
}

static const struct pl_location_record *innermost_frame(const struct pprof_writer *w,
							uint32_t chain_id)
{
	return &w->stacks.samples.locations
			.items[w->chains.items[chain_id - 1].key.location_id - 1];
}

static int put_location(struct pprof_writer *w, const struct chain *chain)
{
	uint32_t id = pl_map_id(&w->chains, chain);
	const struct pl_location_record *frame = innermost_frame(w, id);
	Pprof__Location location = PPROF__LOCATION__INIT;
	pl_autofree Pprof__Line *lines = calloc(chain->nr_frames, sizeof(*lines));
	pl_autofree Pprof__Line **pointers = calloc(chain->nr_frames, sizeof(Pprof__Line *));

	if (!lines || !pointers)
		return pl_fail_memory();
	location.id = id;
	location.mapping_id = w->stacks.samples.functions.items[frame->function_id - 1].module_id;
	if (location.mapping_id)
		location.address = location.mapping_id * MODULE_SPAN + frame->offset % MODULE_SPAN;
	location.lines = pointers;
	for (; id; id = w->chains.items[id - 1].key.outer_id) {
		Pprof__Line *line = &lines[location.n_lines];

		pprof__line__init(line);
		line->function_id = innermost_frame(w, id)->function_id;
		line->line = innermost_frame(w, id)->line;
		pointers[location.n_lines++] = line;
	}
	PUT_ITEM(w, locations, &location);
	return 0;
}

/* Lists the chains of a stack in `locations`, and writes those that are new. */
static int list_locations(struct pprof_writer *w, uint32_t stack_id)
{
	w->locations.count = 0;
	while (stack_id) {
		struct chain *chain = &w->chains.items[w->chain_ids.items[stack_id] - 1];

		if (!chain->written)
			PL_TRY(put_location(w, chain));
		chain->written = true;
		PL_TRY(pl_vec_push(&w->locations, pl_map_id(&w->chains, chain)));
		for (uint32_t i = 0; i < chain->nr_frames; i++)
			stack_id = w->stacks.samples.stacks.items[stack_id - 1].parent_id;
	}
	return 0;
}

static int put_sample(struct pprof_writer *w, const struct pl_sample_record *record)
{
	const struct pl_thread_label *thread =
		&w->stacks.samples.threads.items[record->thread_id - 1];
	const struct pl_listed_region *region = pl_region_at(&w->stacks.regions, record->region_id);
	/* The ids are labelled as text, since pprof would scale and round a number. */
	char rank[24] = "", pid[24], tid[24];
	const char *pairs[][2] = {
		{ "pid", pid },
		{ "tid", tid },
		{ "command", thread->command },
		{ "thread", thread->name },
		{ "rank", rank },
		{ "region", region ? region->name : "" },
	};
	int64_t values[1 + ARRAY_SIZE(w->events.items)];
	Pprof__Label labels[ARRAY_SIZE(pairs)], *pointers[ARRAY_SIZE(pairs)];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	if (thread->rank != PERFLOOM_UNKNOWN)
		snprintf(rank, sizeof(rank), "%" PRIu64, thread->rank);
	snprintf(pid, sizeof(pid), "%" PRIu64, thread->pid);
	snprintf(tid, sizeof(tid), "%" PRIu64, thread->tid);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		if (!*pairs[i][1])
			continue;
		pprof__label__init(&labels[i]);
		labels[i].key_text = text_index(w, pairs[i][0]);
		labels[i].value_text = text_index(w, pairs[i][1]);
		pointers[sample.n_labels++] = &labels[i];
	}
	PL_TRY(list_locations(w, record->stack_id));
	sample.labels = pointers;
	sample.values = values;
	values[sample.n_values++] = (int64_t)record->count;
	for (size_t i = 1; i < w->events.count; i++)
		values[sample.n_values++] = (int64_t)pl_sample_value(&w->stacks.samples, record, i);
	values[sample.n_values++] = (int64_t)record->weight;
	sample.location_ids = w->locations.items;
	sample.n_location_ids = w->locations.count;
	PUT_ITEM(w, samples, &sample);
	return w->error;
}

static int put_profile(struct pprof_writer *w, const struct pl_overview *overview)
{
	text_index(w, "");
	put_header(w, overview);
	put_mappings(w);
	put_functions(w);
	pl_vec_for_each(sample, &w->stacks.samples.samples)
		PL_TRY(put_sample(w, sample));
	return w->error;
}

static int put_compressed(struct pprof_writer *w, const struct pl_overview *overview, FILE *out)
{
	pl_autoclose int fd = fcntl(fileno(out), F_DUPFD_CLOEXEC, 0);

	w->file = gzdopen(fd, "w");
	if (!w->file)
		return pl_fail_errno("cannot write the output");
	fd = -1; /* gzclose() closes it. */

	int err = put_profile(w, overview);

	return gzclose(w->file) == Z_OK || err ? err : pl_fail_errno("cannot write the output");
}

int pl_export_pprof(struct pl_profile *profile, const struct pl_query *query, FILE *out)
{
	pl_cleanup(free_pprof_writer) struct pprof_writer w = { { write_bytes } };

	PL_TRY(pl_export_stacks_load(profile, &query->filter, &w.stacks));
	if (pl_has_exact_samples(pl_profile_overview(profile)) && !w.stacks.of_regions &&
	    pl_time_is_of_event(query->filter.time))
		pl_list_stack_events(pl_profile_overview(profile), &w.events);
	PL_TRY(find_chains(&w));
	PL_TRY(put_compressed(&w, pl_profile_overview(profile), out));
	return w.stacks.of_regions ? PL_EXPORT_FELL_BACK : 0;
}
