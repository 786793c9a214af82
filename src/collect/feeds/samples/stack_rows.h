/*
 * Turns the unwinder's trie into the rows of `module`, `function`, `location` and `stack`. Only
 * what a sample uses gets a row, and a row keeps its id for the whole run.
 */
#pragma once

#include "base/names.h"
#include "collect/feeds/samples/source_rows.h"
#include "symbols/namer.h"
#include "unwind/unwind.h"

/* All zeros is an empty one. */
struct pl_stack_rows {
	struct pl_namer *namer;
	PL_VEC(struct pl_site_row {
		struct pl_trie_site site;
		/* Its locations have consecutive ids, from the outermost function in. */
		uint32_t first_location, nr_locations;
		enum {
			PL_SITE_UNUSED,
			PL_SITE_WANTS_NAME,
			PL_SITE_NAMED
		} state;
		enum pl_lack lack;
		uint64_t nr_samples; /* that have it as their innermost frame in user mode */
	})
	sites;
	PL_VEC(struct pl_node_row {
		struct pl_stack_node node;
		uint32_t stack_id;  /* 0 until it is written */
		uint32_t user_site; /* the innermost that is not the kernel's, or 0 */
		bool is_used, is_cut;
	})
	nodes;

	struct pl_names texts;
	PL_MAP(struct pl_module_row_key {
		struct {
			uint32_t path, build_id;
		} key;
	})
	modules;
	PL_MAP(struct pl_function_row_key {
		struct {
			uint32_t module_id, file, name;
		} key;
	})
	functions;
	PL_MAP(struct pl_function_namesake {
		struct {
			uint32_t module, name;
		} key;
		uint32_t id; /* of the latest function with that name */
	})
	namesakes;
	struct pl_source_rows sources;
	uint32_t nr_locations, nr_stacks;
};

void pl_stack_rows_free(struct pl_stack_rows *rows);

int pl_stack_rows_add_sites(struct pl_stack_rows *rows, const struct pl_trie_site *sites,
			    size_t count);
int pl_stack_rows_add_nodes(struct pl_stack_rows *rows, const struct pl_stack_node *nodes,
			    size_t count);

/* Notes that a wait, or so many samples, have this node. Gives whether its stack is whole. */
bool pl_stack_rows_use(struct pl_stack_rows *rows, uint32_t node, uint64_t nr_samples);

/* Names and writes what has come into use. `flags` are those of pl_name_places(). */
int pl_stack_rows_write(struct pl_stack_rows *rows, struct pl_profile *profile, unsigned int flags);

/* It gets each location of a site, from the outermost function in. The row has no id. */
typedef int pl_location_visitor(struct pl_profile *profile, uint32_t site, pl_location_row row,
				void *data);

/* For a caller that writes locations and stacks itself: names the sites that want a name. */
int pl_stack_rows_name(struct pl_stack_rows *rows, struct pl_profile *profile, unsigned int flags,
		       pl_location_visitor *visit, void *data);

/* After pl_stack_rows_write(): the id of the node's row in `stack`. */
static inline uint32_t pl_stack_rows_id(const struct pl_stack_rows *rows, uint32_t node)
{
	return node ? rows->nodes.items[node - 1].stack_id : 0;
}
