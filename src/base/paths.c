#include "base/paths.h"

#include <search.h>
#include <string.h>

#include "base/error.h"

static int compare_keys(const void *left, const void *right)
{
	const struct pl_path *a = left, *b = right;

	if (a->parent != b->parent)
		return pl_compare(a->parent, b->parent);
	return a->length != b->length ? pl_compare(a->length, b->length) :
					memcmp(a->name, b->name, a->length);
}

struct pl_path *pl_paths_add(struct pl_paths *paths, size_t parent, const char *name, size_t length)
{
	struct pl_path key = { .parent = parent, .length = length, .name = name };
	struct pl_path **found = tfind(&key, &paths->index, compare_keys);

	if (found)
		return *found;

	struct pl_path *path = calloc(1, sizeof(*path) + paths->data_size + length + 1);

	if (path && pl_vec_push(&paths->nodes, path) == 0) {
		*path = key;
		path->id = paths->nodes.count;
		path->depth = parent ? paths->nodes.items[parent - 1]->depth + 1 : 0;
		path->data = path + 1;
		path->name = memcpy((char *)path->data + paths->data_size, name, length);
		if (tsearch(path, &paths->index, compare_keys))
			return path;
		paths->nodes.count--;
	}
	free(path);
	pl_fail_memory();
	return NULL;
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
	int err = 0;

	if (!sorted || !links)
		return pl_fail_memory();
	for (size_t i = 0; i < count; i++)
		sorted[i] = paths->nodes.items[i];
	qsort(sorted, count, sizeof(struct pl_path *), compare_lightest_first);
	for (size_t i = 0; i < count; i++) {
		links[sorted[i]->id].sibling = links[sorted[i]->parent].child;
		links[sorted[i]->parent].child = sorted[i]->id;
	}
	for (size_t id = links[0].child; id && !err;) {
		err = visit(paths->nodes.items[id - 1], data);
		if (links[id].child) {
			id = links[id].child;
			continue;
		}
		while (id && !links[id].sibling)
			id = paths->nodes.items[id - 1]->parent;
		id = links[id].sibling;
	}
	return err;
}

void pl_paths_free(struct pl_paths *paths)
{
	tdestroy(paths->index, free);
	paths->index = NULL;
	pl_vec_free(&paths->nodes);
}
