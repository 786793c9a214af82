/* A growing array. All zeros is an empty one. */
#pragma once

#include <string.h>

#include "base/util.h"

#define PL_VEC(...)                             \
	struct {                                \
		__typeof__(__VA_ARGS__) *items; \
		size_t count;                   \
		size_t capacity;                \
	}

/* `items` is the address of the array's pointer. */
bool pl_vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Appends an item. Gives 0 or -ENOMEM. */
#define pl_vec_push(vec, ...)                                                      \
	(pl_vec_reserve(&(vec)->items, &(vec)->capacity, (vec)->count + 1,         \
			sizeof(__typeof__((vec)->items[0]))) ?                     \
		 ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, 0) : \
		 -ENOMEM)

/* Appends `length` items, of which there is at least one. Gives 0 or -ENOMEM. */
#define pl_vec_append(vec, from, length)                                                         \
	(pl_vec_reserve(&(vec)->items, &(vec)->capacity, (vec)->count + (length),                \
			sizeof((vec)->items[0])) ?                                               \
		 (memcpy((vec)->items + (vec)->count, from, (length) * sizeof((vec)->items[0])), \
		  (vec)->count += (length), 0) :                                                 \
		 -ENOMEM)

/* Removes the item at an index, whose place the last item then takes. */
#define pl_vec_drop(vec, index) ((vec)->items[index] = (vec)->items[--(vec)->count])

#define pl_vec_for_each(item, vec)                               \
	for (__typeof__((vec)->items[0]) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define pl_vec_sort(vec, compare)                                                                  \
	((vec)->count ?                                                                            \
		 qsort((vec)->items, (vec)->count, sizeof(__typeof__((vec)->items[0])), compare) : \
		 (void)0)

/* On a variable that is a PL_VEC: frees it at the end of its block. */
#define pl_autovec pl_autofree

#define pl_vec_free(vec) \
	(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* A list that owns its strings. */
typedef PL_VEC(char *) pl_strings;

/* Takes over a string from malloc(), also on failure. NULL stands for lack of memory. */
int pl_strings_add(pl_strings *strings, char *string);
void pl_strings_free(pl_strings *strings);
