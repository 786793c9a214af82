/* A tree of names in which equal paths are one node: how call trees are merged. */
#pragma once

#include "base/names.h"

struct pl_path {
	size_t id;     /* counted from 1 */
	size_t parent; /* 0 at the top */
	size_t depth;  /* 0 at the top */
	uint64_t weight;
	size_t length;
	const char *name; /* terminated */
	void *data;	  /* the user's own bytes, zero at first */
};

/* All zeros, but for `data_size`, is an empty one. */
struct pl_paths {
	size_t data_size;
	PL_VEC(struct pl_path *) nodes; /* by id, less 1 */
	struct pl_names names;
	PL_MAP(struct pl_path_key {
		struct {
			uint32_t parent, name;
		} key;
	})
	index; /* in the order of the nodes */
};

/* Finds or adds a node. NULL if there is no memory. */
struct pl_path *pl_paths_add(struct pl_paths *paths, size_t parent, const char *name,
			     size_t length);

/* A visitor that gives anything but 0 ends the walk, which then gives that. */
typedef int pl_path_visitor(const struct pl_path *path, void *data);

/* Depth first, with the heaviest of siblings first. */
int pl_paths_walk(const struct pl_paths *paths, pl_path_visitor *visit, void *data);

/* Leaves it empty. */
void pl_paths_free(struct pl_paths *paths);
