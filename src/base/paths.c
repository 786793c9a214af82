#include "base/paths.h"

#include "base/error.h"

struct pl_path *pl_paths_add(struct pl_paths *paths, size_t parent, const char *name, size_t length)
{
	uint32_t name_id = pl_names_add(&paths->names, name, length);
	const struct pl_path_key *known = pl_map_find(&paths->index, { (uint32_t)parent, name_id });

	if (known)
		return paths->nodes.items[pl_map_id(&paths->index, known) - 1];

	struct pl_path *path = calloc(1, sizeof(*path) + paths->data_size);

	if (!name_id || !path ||
	    !pl_vec_reserve(&paths->nodes.items, &paths->nodes.capacity, paths->nodes.count + 1,
			    sizeof(struct pl_path *)) ||
	    !pl_map_get(&paths->index, { (uint32_t)parent, name_id })) {
		free(path);
		pl_fail_memory();
		return NULL;
	}
	*path = (struct pl_path){
		.id = paths->nodes.count + 1,
		.parent = parent,
		.depth = parent ? paths->nodes.items[parent - 1]->depth + 1 : 0,
		.length = length,
		.name = pl_names_text(&paths->names, name_id),
		.data = path + 1,
	};
	return paths->nodes.items[paths->nodes.count++] = path;
}

static int compare_lightest_first(const void *left, const void *right)
{
	const struct pl_path *a = *(struct pl_path *const *)left,
			     *b = *(struct pl_path *const *)right;

	return a->weight != b->weight ? pl_compare(a->weight, b->weight) : pl_compare(b->id, a->id);
}

/* Without recursion, since a tree can be thousands deep. */
int pl_paths_walk(const struct pl_paths *paths, pl_path_visitor *visit, void *data)
{
	size_t count = paths->nodes.count;
	pl_autofree struct pl_path **sorted = calloc(count + 1, sizeof(struct pl_path *));
	pl_autofree struct {
		size_t child, sibling;
	} *links = calloc(count + 1, sizeof(*links));

	if (!sorted || !links)
		return pl_fail_memory();
	for (size_t i = 0; i < count; i++)
		sorted[i] = paths->nodes.items[i];
	qsort(sorted, count, sizeof(struct pl_path *), compare_lightest_first);
	for (size_t i = 0; i < count; i++) {
		links[sorted[i]->id].sibling = links[sorted[i]->parent].child;
		links[sorted[i]->parent].child = sorted[i]->id;
	}
	for (size_t id = links[0].child; id;) {
		int result = visit(paths->nodes.items[id - 1], data);

		if (result)
			return result;
		if (links[id].child) {
			id = links[id].child;
			continue;
		}
		while (id && !links[id].sibling)
			id = paths->nodes.items[id - 1]->parent;
		id = links[id].sibling;
	}
	return 0;
}

void pl_paths_free(struct pl_paths *paths)
{
	pl_vec_for_each(path, &paths->nodes)
		free(*path);
	pl_map_free(&paths->index);
	pl_names_free(&paths->names);
	pl_vec_free(&paths->nodes);
}
