/*
 * pprof's format. Protocol buffers that follow each other are read as one, with their lists joined,
 * so each item goes out as a Profile of its own, and the whole is never in memory.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <pprof.pb-c.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "base/paths.h"
#include "export/export.h"
#include "export/stacks.h"

/* A profile has offsets in files. Each module gets a made-up range that starts at its offset 0. */
#define MODULE_SPAN (UINT64_C(1) << 40)

/* A real frame with those that are inlined into it: the data of a path of location ids. */
struct chain {
	uint32_t location_id;
	bool written;
};

struct writer {
	ProtobufCBuffer buffer;
	gzFile file;
	int error; /* the first */
	struct pl_export_source source;
	struct pl_paths texts;
	struct pl_paths chains;
	PL_VEC(size_t) chain_ids;   /* by stack id */
	PL_VEC(uint64_t) locations; /* of the sample in hand */
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	struct writer *w = container_of(buffer, struct writer, buffer);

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
static int64_t intern(struct writer *w, const char *text)
{
	size_t known = w->texts.nodes.count;
	const struct pl_path *path = pl_paths_add(&w->texts, 0, text, strlen(text));

	if (!path) {
		w->error = -ENOMEM;
		return 0;
	}
	if (path->id > known)
		PUT_ITEM(w, texts, (char *)text);
	return (int64_t)path->id - 1;
}

static Pprof__Quantity make_quantity(struct writer *w, const char *name, const char *unit)
{
	Pprof__Quantity quantity = PPROF__QUANTITY__INIT;

	quantity.name_text = intern(w, name);
	quantity.unit_text = intern(w, unit);
	return quantity;
}

static void put_header(struct writer *w, const struct pl_overview *overview)
{
	const struct pl_sampling_record *sampling = &overview->sampling;
	bool of_regions = w->source.of_regions;
	Pprof__Quantity count = make_quantity(w, of_regions ? "calls" : "samples", "count");
	Pprof__Quantity weight =
		make_quantity(w, of_regions ? "wall" : sampling->event,
			      of_regions || *sampling->unit ? "nanoseconds" : "count");
	Pprof__Quantity *quantities[] = { &count, &weight };
	Pprof__Profile header = PPROF__PROFILE__INIT;

	header.quantities = quantities;
	header.n_quantities = ARRAY_SIZE(quantities);
	header.started_unix_ns = (int64_t)overview->run.started_unix_ns;
	header.wall_ns = (int64_t)overview->run.wall_ns;
	header.period_quantity = &weight;
	header.period = of_regions ? 0 : (int64_t)sampling->period;
	pprof__profile__pack_to_buffer(&header, &w->buffer);

	PUT_ITEM(w, comment_text, intern(w, overview->run.command));
	if (of_regions)
		PUT_ITEM(w, comment_text,
			 intern(w, "No samples: the stacks are regions, by wall time."));
	pl_vec_for_each(note, &overview->notes)
		if (note->is_loss)
			PUT_ITEM(w, comment_text, intern(w, note->text));
}

static void put_mappings(struct writer *w)
{
	const struct pl_samples *s = &w->source.samples;

	for (size_t i = 0; i < s->modules.count; i++) {
		Pprof__Mapping mapping = PPROF__MAPPING__INIT;

		mapping.id = i + 1;
		mapping.start = mapping.id * MODULE_SPAN;
		mapping.end = mapping.start + MODULE_SPAN - 1;
		mapping.path_text = intern(w, s->modules.items[i].path);
		mapping.build_id_text = intern(w, s->modules.items[i].build_id);
		mapping.has_functions = mapping.has_files = true;
		mapping.has_lines = mapping.has_inlined_frames = true;
		PUT_ITEM(w, mappings, &mapping);
	}
}

static void put_functions(struct writer *w)
{
	const struct pl_samples *s = &w->source.samples;

	for (size_t i = 0; i < s->functions.count; i++) {
		Pprof__Function function = PPROF__FUNCTION__INIT;

		function.id = i + 1;
		function.name_text = intern(w, s->functions.items[i].name);
		function.file_text = intern(w, s->functions.items[i].file);
		PUT_ITEM(w, functions, &function);
	}
}

static int find_chains(struct writer *w)
{
	const struct pl_samples *s = &w->source.samples;

	if (pl_vec_push(&w->chain_ids, 0) != 0)
		return pl_fail_memory();
	pl_vec_for_each(stack, &s->stacks) {
		bool inlined = s->locations.items[stack->location_id - 1].inlined;
		struct pl_path *path =
			pl_paths_add(&w->chains, inlined ? w->chain_ids.items[stack->parent_id] : 0,
				     (const char *)&stack->location_id, sizeof(stack->location_id));

		if (!path || pl_vec_push(&w->chain_ids, path->id) != 0)
			return pl_fail_memory();
		((struct chain *)path->data)->location_id = stack->location_id;
	}
	return 0;
}

static const struct pl_location_record *place_of(const struct writer *w, const struct pl_path *path)
{
	return &w->source.samples.locations.items[((struct chain *)path->data)->location_id - 1];
}

static void put_location(struct writer *w, const struct pl_path *path)
{
	const struct pl_location_record *place = place_of(w, path);
	Pprof__Location location = PPROF__LOCATION__INIT;
	pl_autofree Pprof__Line *lines = calloc(path->depth + 1, sizeof(*lines));
	pl_autofree Pprof__Line **pointers = calloc(path->depth + 1, sizeof(Pprof__Line *));

	if (!lines || !pointers) {
		w->error = pl_fail_memory();
		return;
	}
	location.id = path->id;
	location.mapping_id = w->source.samples.functions.items[place->function_id - 1].module_id;
	if (location.mapping_id)
		location.address = location.mapping_id * MODULE_SPAN + place->offset % MODULE_SPAN;
	location.lines = pointers;
	for (size_t id = path->id; id; id = w->chains.nodes.items[id - 1]->parent) {
		Pprof__Line *line = &lines[location.n_lines];

		place = place_of(w, w->chains.nodes.items[id - 1]);
		pprof__line__init(line);
		line->function_id = place->function_id;
		line->line = place->line;
		pointers[location.n_lines++] = line;
	}
	PUT_ITEM(w, locations, &location);
}

/* Also writes those that are new. */
static void list_locations(struct writer *w, uint32_t stack_id)
{
	w->locations.count = 0;
	while (stack_id && !w->error) {
		const struct pl_path *path =
			w->chains.nodes.items[w->chain_ids.items[stack_id] - 1];
		struct chain *chain = path->data;

		if (!chain->written)
			put_location(w, path);
		chain->written = true;
		if (pl_vec_push(&w->locations, path->id) != 0)
			w->error = pl_fail_memory();
		for (size_t i = 0; i <= path->depth; i++)
			stack_id = w->source.samples.stacks.items[stack_id - 1].parent_id;
	}
}

static void put_sample(struct writer *w, const struct pl_sample_record *record)
{
	const struct pl_sampled_thread *thread =
		&w->source.samples.threads.items[record->thread_id - 1];
	uint32_t region_id = record->region_id;
	/* As text, since pprof would scale and round a number. */
	char rank[24] = "", pid[24], tid[24];
	const char *pairs[][2] = {
		{ "pid", pid },
		{ "tid", tid },
		{ "command", thread->command },
		{ "thread", thread->name },
		{ "rank", rank },
		{ "region", region_id ? w->source.regions.items[region_id - 1].name : "" },
	};
	int64_t values[] = { (int64_t)record->count, (int64_t)record->weight };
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
		labels[i].key_text = intern(w, pairs[i][0]);
		labels[i].value_text = intern(w, pairs[i][1]);
		pointers[sample.n_labels++] = &labels[i];
	}
	list_locations(w, record->stack_id);
	sample.labels = pointers;
	sample.values = values;
	sample.n_values = ARRAY_SIZE(values);
	sample.location_ids = w->locations.items;
	sample.n_location_ids = w->locations.count;
	PUT_ITEM(w, samples, &sample);
}

static int put_all(struct writer *w, const struct pl_overview *overview, FILE *out)
{
	int fd = fcntl(fileno(out), F_DUPFD_CLOEXEC, 0);

	w->file = gzdopen(fd, "w");
	if (!w->file) {
		int err = pl_fail_errno("cannot write the output");

		pl_close_at_exit(&fd);
		return err;
	}
	intern(w, "");
	put_header(w, overview);
	put_mappings(w);
	put_functions(w);
	pl_vec_for_each(sample, &w->source.samples.samples)
		if (!w->error)
			put_sample(w, sample);
	if (gzclose(w->file) != Z_OK && !w->error)
		return pl_fail_errno("cannot write the output");
	return w->error;
}

int pl_export_pprof(struct pl_profile *profile, const struct pl_query *query, FILE *out)
{
	struct writer w = { { append }, .chains.data_size = sizeof(struct chain) };
	int err = pl_export_load_stacks(profile, &query->filter, &w.source);

	if (!err)
		err = find_chains(&w);
	if (!err)
		err = put_all(&w, pl_profile_overview(profile), out);
	pl_vec_free(&w.locations);
	pl_vec_free(&w.chain_ids);
	pl_paths_free(&w.chains);
	pl_paths_free(&w.texts);
	pl_export_source_free(&w.source);
	return !err && w.source.of_regions ? PL_EXPORT_FELL_BACK : err;
}
