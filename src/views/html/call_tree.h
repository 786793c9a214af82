/*
 * The stacks of a page. All kinds of time, and both runs of a diff, share one tree, which has only
 * what their samples need. Frames differ by source line, and not by address.
 */
#pragma once

#include "profile/samples.h"
#include "views/html/document.h"

/* Ids count from 1, and texts are the document's. */
struct pl_call_tree {
	struct pl_document *document;
	bool by_name; /* As in a diff, namesakes are one function, and lines are left out. */
	PL_MAP(struct pl_tree_function {
		struct pl_tree_function_key {
			uint32_t name, module_path, file;
		} key;
		uint32_t module;
		bool is_python;
		bool is_own; /* It is the user's code, and not that of a runtime or an installed
				package. */
	})
	functions;
	PL_MAP(struct pl_tree_line {
		struct {
			uint32_t function_id, file, number;
		} key;
	})
	lines;
	PL_MAP(struct pl_tree_frame {
		struct {
			uint32_t parent_id, line_id; /* The parent's id is the lower. */
		} key;
	})
	frames;
};

void pl_call_tree_free(struct pl_call_tree *tree);

/* Adds the samples' stacks. Gives the frame of each by its id; free that in any case. */
int pl_call_tree_add(struct pl_call_tree *tree, const struct pl_samples *samples,
		     uint32_t **frame_ids);

/* These give an id, or an error. The first is for a function that stands for something else. */
int pl_call_tree_stand_in(struct pl_call_tree *tree, const char *name);
int pl_call_tree_frame(struct pl_call_tree *tree, uint32_t parent_id, uint32_t line_id);

/*
 * The page has the frames in depth-first order, so that all that a frame calls follows it in one
 * piece. Gives each frame's place in that order by its id, for the caller to free, or NULL.
 */
uint32_t *pl_call_tree_places(const struct pl_call_tree *tree);

/* Adds the lists of functions, lines and frames to `object`. */
int pl_call_tree_write(const struct pl_call_tree *tree, const uint32_t *places, json_t *object);
