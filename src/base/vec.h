/* A growing array. All zeros is an empty one. */
#pragma once

#include "base/util.h"

#define PL_VEC(type)                     \
	struct {                         \
		__typeof__(type) *items; \
		size_t count;            \
		size_t capacity;         \
	}

/* `items` is the address of the array's pointer. */
bool pl_vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Appends an item. Gives 0 or -ENOMEM. */
#define pl_vec_push(vec, ...)                                                      \
	(pl_vec_reserve(&(vec)->items, &(vec)->capacity, (vec)->count + 1,         \
			sizeof(__typeof__((vec)->items[0]))) ?                     \
		 ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, 0) : \
		 -ENOMEM)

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
