#include "unwind/editions.h"

#include "base/clock.h"
#include "symbols/table.h"
#include "unwind/unwinder.h"

/* The offset of an edition's site is this plus its index. No code can have such an address. */
#define FIRST_EDITION (1ULL << 63)

#define STRETCH 256
#define LARGEST_CODE (1 << 20) /* that one name is taken to cover */
#define READ_PERIOD_NS (4 * NS_PER_MS)

void pl_editions_free(struct pl_editions *editions)
{
	pl_map_free(&editions->watches);
	pl_map_free(&editions->stretches);
	pl_map_free(&editions->all);
}

static void count_naming(struct pl_editions *editions, uint64_t module_id,
			 const struct pl_range *code)
{
	uint64_t size = pl_min(code->end - code->start, LARGEST_CODE);

	for (uint64_t i = code->start / STRETCH; i <= (code->start + size - 1) / STRETCH; i++) {
		struct pl_jit_stretch *stretch =
			pl_map_find(&editions->stretches, { module_id, i });

		if (stretch)
			stretch->nr_namings++;
	}
}

/* NULL if there is no memory. */
static const struct pl_jit_watch *read_news(struct pl_editions *editions,
					    const struct pl_module *module, uint64_t now)
{
	pl_cleanup(pl_symbols_free) struct pl_symbol_table news = { 0 };
	struct pl_jit_watch *watch = pl_map_get(&editions->watches, module->id);

	if (!watch || now < watch->next_read_ns)
		return watch;
	watch->next_read_ns = now + READ_PERIOD_NS;
	if (pl_read_jit_news(&news, &module->code, &watch->cursor) != 0)
		return NULL;
	pl_vec_for_each(code, &news.ranges)
		count_naming(editions, module->id, code);
	return watch;
}

/* 0 if there is no memory. */
static uint32_t edition_of(struct pl_unwinder *unwinder, uint32_t id,
			   const struct pl_jit_watch *watch, uint64_t now)
{
	struct pl_editions *editions = &unwinder->editions;
	const struct pl_site *site = &unwinder->sites.items[id - 1];
	const struct pl_jit_stretch *stretch =
		pl_map_get(&editions->stretches, { watch->key, site->key.offset / STRETCH });
	struct pl_edition *edition =
		stretch ? pl_map_get(&editions->all, { id, site->code_hash, stretch->nr_namings }) :
			  NULL;

	if (!edition)
		return 0;
	if (!edition->first_seen.ns)
		edition->first_seen = (struct pl_jit_moment){ now, watch->cursor.map_size };
	return pl_site_of(unwinder, pl_module_at(unwinder, watch->key),
			  FIRST_EDITION + (uint64_t)(edition - editions->all.items));
}

void pl_choose_editions(struct pl_unwinder *unwinder)
{
	struct pl_trace *trace = &unwinder->trace;
	const struct pl_jit_watch *watch = NULL;
	uint64_t now = pl_now_ns();

	for (uint32_t *id = trace->sites; id < trace->sites + trace->depth; id++) {
		uint64_t module_id = *id ? unwinder->sites.items[*id - 1].key.module_id : 0;

		if (!module_id || pl_module_at(unwinder, module_id)->code.kind != PL_CODE_ANONYMOUS)
			continue;
		if (!watch || watch->key != module_id)
			watch = read_news(&unwinder->editions, pl_module_at(unwinder, module_id),
					  now);
		*id = watch ? edition_of(unwinder, *id, watch, now) : 0;
		unwinder->out_of_memory |= !*id;
	}
}

struct pl_trie_site pl_describe_edition(const struct pl_unwinder *unwinder, uint64_t offset)
{
	if (offset - FIRST_EDITION >= unwinder->editions.all.count)
		return (struct pl_trie_site){ .offset = offset };

	const struct pl_edition *edition = &unwinder->editions.all.items[offset - FIRST_EDITION];

	return (struct pl_trie_site){
		.offset = unwinder->sites.items[edition->key.site - 1].key.offset,
		.seen = edition->first_seen,
	};
}
