#include "collect/feeds/exact/tallies.h"

#include <fcntl.h>

#include "base/error.h"
#include "collect/feeds/exact/pages.h"
#include "collect/feeds/exact/store.h"
#include "unwind/module.h"

/* A program takes longer than this to start under Valgrind. */
#define FILE_PAUSE_NS (10 * NS_PER_MS)

struct page {
	uint64_t key; /* its offset */
	uint32_t image, kind;
	const void *records;
	uint64_t first_id;
	uint32_t count, nr_taken;
	uint64_t *taken; /* for tallies: how much of each the store has been given */
};

struct image {
	struct {
		uint64_t pid, began_ns;
	} key;
	uint64_t nr_taken[PL_NR_EXACT_KINDS];
	PL_VEC(struct owner {
		struct pl_exact_owner record;
		const struct pl_task *task; /* NULL until it is needed */
		uint32_t region_id;
	})
	owners;
	enum {
		RUNS,
		HAS_ENDED, /* before this checkpoint, which is thus its last */
		IS_CLOSED
	} state;
};

struct pl_exact_reader {
	struct pl_run *run;
	struct pl_exact_store *store;
	struct pl_modules modules;
	PL_MAP(struct image) images;
	PL_MAP(struct page) pages;   /* in the order in which they were added to the channel */
	PL_VEC(uint32_t) file_pages; /* the indexes of those of images that are not closed */
	PL_VEC(struct pl_exact_growth) batch;
};

struct pl_exact_reader *pl_exact_reader_create(struct pl_run *run)
{
	struct pl_exact_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	reader->run = run;
	reader->store = pl_exact_store_create(&run->plan);
	if (reader->store)
		return reader;
	free(reader);
	return NULL;
}

void pl_exact_reader_destroy(struct pl_exact_reader *reader)
{
	if (!reader)
		return;
	pl_exact_store_destroy(reader->store);
	pl_modules_free(&reader->modules);
	pl_vec_for_each(image, &reader->images)
		pl_vec_free(&image->owners);
	pl_vec_for_each(page, &reader->pages)
		free(page->taken);
	pl_map_free(&reader->images);
	pl_map_free(&reader->pages);
	pl_vec_free(&reader->file_pages);
	pl_vec_free(&reader->batch);
	free(reader);
}

static int find_new_pages(struct pl_exact_reader *reader)
{
	struct pl_exact_walk walk = pl_exact_walk_start(&reader->run->channel);
	pl_autovec PL_VEC(struct page) found = { 0 };

	while (pl_exact_walk_next(&walk) && !pl_map_find(&reader->pages, walk.offset)) {
		const struct image *image = pl_map_get(
			&reader->images, { (uint64_t)walk.head.pid, walk.head.image_ns });

		if (!image)
			return -ENOMEM;
		PL_TRY(pl_vec_push(
			&found, (struct page){ walk.offset, pl_map_id(&reader->images, image),
					       walk.head.kind, walk.records, walk.head.first_id }));
	}
	while (found.count--) {
		struct page *page = pl_map_get(&reader->pages, found.items[found.count].key);

		if (!page)
			return -ENOMEM;
		*page = found.items[found.count];
		if (page->kind == PL_EXACT_FILES)
			PL_TRY(pl_vec_push(&reader->file_pages,
					   pl_map_id(&reader->pages, page) - 1));
	}
	return 0;
}

static struct image *image_of(const struct pl_exact_reader *reader, const struct page *page)
{
	return &reader->images.items[page->image - 1];
}

static int take_file(struct pl_exact_reader *reader, uint32_t image_id,
		     const struct pl_exact_file *shared)
{
	struct pl_exact_file file = *shared;

	file.path[sizeof(file.path) - 1] = '\0';

	struct pl_module *module = pl_modules_add_file(
		&reader->modules, (pid_t)reader->images.items[image_id - 1].key.pid,
		&(struct pl_mapping){ .inode = file.inode, .path = file.path });

	if (!module)
		return pl_fail_memory();
	PL_TRY(pl_module_load(&reader->modules, module));
	/* Another file may have got its path and its inode by now, and must not lend it names. */
	if (file.modified_ns && module->code.fate == PL_FILE_FOUND && module->code.file.inode &&
	    module->code.file.modified_ns != file.modified_ns)
		module = pl_modules_add(&reader->modules,
					(struct pl_code){ PL_CODE_FILE, module->code.path,
							  .fate = PL_FILE_REPLACED });
	if (!module)
		return pl_fail_memory();
	pl_exact_store_add_file(reader->store, reader->run->writer, image_id, &module->code);
	return 0;
}

/* After a page that the channel had no room for, the ids of its kind would be wrong. */
static int take_fixed_records(struct pl_exact_reader *reader, struct page *page)
{
	struct image *image = image_of(reader, page);

	if (image->state == IS_CLOSED ||
	    page->first_id + page->nr_taken != image->nr_taken[page->kind] + 1)
		return 0;
	page->count = pl_exact_count_records(page->records, page->kind);

	size_t size = pl_exact_record_size(page->kind),
	       count = pl_minus(page->count, page->nr_taken);
	const void *first = (const char *)page->records + page->nr_taken * size;

	page->nr_taken += count;
	image->nr_taken[page->kind] += count;
	if (count && page->kind != PL_EXACT_FILES && page->kind != PL_EXACT_OWNERS)
		pl_exact_store_add_records(reader->store, reader->run->writer, page->image,
					   page->kind, first, count);
	for (size_t i = 0; page->kind == PL_EXACT_FILES && i < count; i++)
		PL_TRY(take_file(reader, page->image, (const struct pl_exact_file *)first + i));
	for (size_t i = 0; page->kind == PL_EXACT_OWNERS && i < count; i++)
		PL_TRY(pl_vec_push(&image->owners,
				   (struct owner){ ((const struct pl_exact_owner *)first)[i] }));
	return 0;
}

/* Gives 1, or 0 if the owner's tallies have to wait or make no sense, or an error. */
static int identify(struct pl_run *run, const struct image *image, struct owner *owner)
{
	if (owner->task)
		return 1;
	if (!pl_is_pid(owner->record.tid) || pl_run_is_too_recent(run, owner->record.began_ns))
		return 0;
	owner->task = pl_tree_find_or_add(&run->tree, (pid_t)image->key.pid, owner->record.tid,
					  owner->record.began_ns);
	owner->region_id = pl_region_of_node(&run->regions, owner->record.region);
	return owner->task ? 1 : pl_fail_memory();
}

static int take_tallies(struct pl_exact_reader *reader, struct page *page)
{
	const struct pl_exact_tally *shared = page->records;
	const struct image *image = image_of(reader, page);

	if (image->state == IS_CLOSED)
		return 0;
	page->taken = page->taken ?: calloc(PL_EXACT_PAGE_ROOM / sizeof(*shared), sizeof(uint64_t));
	if (!page->taken)
		return pl_fail_memory();
	reader->batch.count = 0;
	for (size_t i = 0; i < page->count; i++) {
		struct pl_exact_tally tally = shared[i];

		if (tally.count <= page->taken[i] || tally.owner - 1 >= image->owners.count)
			continue;

		struct owner *owner = &image->owners.items[tally.owner - 1];
		int is_known = identify(reader->run, image, owner);

		PL_TRY(is_known);
		if (!is_known)
			continue;
		tally.count -= page->taken[i];
		page->taken[i] += tally.count;
		PL_TRY(pl_vec_push(&reader->batch,
				   (struct pl_exact_growth){ tally, page->image,
							     (uint32_t)owner->task->id,
							     owner->region_id }));
	}
	if (reader->batch.count)
		pl_exact_store_add(reader->store, reader->run->writer, reader->batch.items,
				   reader->batch.count);
	if (pl_writer_backlog(reader->run->writer) > PL_MOST_BACKLOG)
		pl_writer_wait(reader->run->writer);
	return 0;
}

static bool has_ended(const struct pl_run *run, const struct image *image)
{
	const struct pl_task *task = image->owners.count ? image->owners.items[0].task : NULL;

	return task && task->process->end_ns && !pl_run_is_too_recent(run, task->process->end_ns);
}

/* Frees what an image that has ended took, here and in the channel. Its threads' counts stay. */
static void close_images(struct pl_exact_reader *reader)
{
	pl_vec_for_each(page, &reader->pages) {
		if (image_of(reader, page)->state != HAS_ENDED || page->kind == PL_EXACT_THREADS)
			continue;
		free(pl_steal(&page->taken));
		/* The head stays, as it links the pages. */
		(void)fallocate(reader->run->channel.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				(off_t)(page->key + sizeof(struct pl_exact_page)),
				PL_EXACT_PAGE_ROOM);
	}
	pl_vec_for_each(image, &reader->images) {
		if (image->state != HAS_ENDED)
			continue;
		image->state = IS_CLOSED;
		pl_vec_free(&image->owners);
		pl_exact_store_forget(reader->store, reader->run->writer,
				      pl_map_id(&reader->images, image));
	}
}

int pl_exact_reader_drain(struct pl_exact_reader *reader)
{
	size_t kept = 0;

	PL_TRY(find_new_pages(reader));
	pl_vec_for_each(index, &reader->file_pages) {
		struct page *page = &reader->pages.items[*index];

		PL_TRY(take_fixed_records(reader, page));
		if (image_of(reader, page)->state != IS_CLOSED)
			reader->file_pages.items[kept++] = *index;
	}
	reader->file_pages.count = kept;
	pl_run_wake_within(reader->run, FILE_PAUSE_NS);
	return 0;
}

int pl_exact_reader_checkpoint(struct pl_exact_reader *reader)
{
	struct pl_run *run = reader->run;

	pl_vec_for_each(image, &reader->images)
		if (image->state == RUNS && has_ended(run, image))
			image->state = HAS_ENDED;
	/* The tallies are counted first, so that all that they refer to is among what follows. */
	PL_TRY(find_new_pages(reader));
	pl_vec_for_each(page, &reader->pages)
		if (page->kind == PL_EXACT_TALLIES)
			page->count = pl_exact_count_records(page->records, page->kind);
	PL_TRY(find_new_pages(reader));
	pl_vec_for_each(page, &reader->pages)
		if (page->kind != PL_EXACT_TALLIES && page->kind != PL_EXACT_THREADS)
			PL_TRY(take_fixed_records(reader, page));
	pl_exact_store_name_code(reader->store, run->writer, run->finished);
	pl_vec_for_each(page, &reader->pages)
		if (page->kind == PL_EXACT_TALLIES)
			PL_TRY(take_tallies(reader, page));
	pl_exact_store_write(reader->store, run->writer,
			     READ_ONCE(run->channel.header->exact_stacks.is_thinned),
			     run->finished ? run->totals : NULL);
	if (!run->finished)
		close_images(reader);
	return 0;
}
