/* Small macros that every layer uses. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compat.h"

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define PL_INLINE static inline __attribute__((always_inline))
#define PL_NOINLINE __attribute__((noinline))
#define PL_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* For data on a hot path: the compiler can then address it without the GOT. */
#define PL_HIDDEN __attribute__((visibility("hidden")))

/* The other TLS models may allocate on first use, which a signal handler must not. */
#define PL_TLS __thread __attribute__((tls_model("initial-exec")))

/* Orders memory accesses against a signal handler, or the kernel, on this same thread. */
#define barrier() __asm__ volatile("" ::: "memory")

/* One access that the compiler may not split, repeat or drop. */
#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), (value), __ATOMIC_RELAXED)

/* A releasing store that others may race with. It is an exchange, so that Helgrind accepts it. */
#define PUBLISH(x, value) ((void)__atomic_exchange_n(&(x), (value), __ATOMIC_RELEASE))

static inline uint64_t pl_min(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t pl_max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* a - b, or 0 where that would be negative. */
static inline uint64_t pl_minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline uint64_t pl_round_up(uint64_t value, uint64_t step)
{
	return (value + step - 1) / step * step;
}

/* For qsort(): -1, 0 or 1. */
static inline int pl_compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Multiplies by a factor with 32 bits after the binary point. */
static inline uint64_t pl_mul_q32(uint64_t value, uint64_t factor)
{
	return (uint64_t)(((unsigned __int128)value * factor) >> 32);
}

static inline uint64_t pl_mul_div(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	return (uint64_t)((unsigned __int128)value * numerator / denominator);
}

static inline bool pl_starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static inline void pl_free_at_exit(void *pointer)
{
	free(*(void **)pointer);
}

static inline void pl_close_at_exit(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void pl_restore_errno(const int *saved)
{
	errno = *saved;
}

/* Leaves the calling function with the error, if the call gives one. */
#define PL_TRY(...)                              \
	do {                                     \
		const int tried = (__VA_ARGS__); \
		if (tried < 0)                   \
			return tried;            \
	} while (0)

/* Takes a pointer out of a variable, so that the variable's cleanup leaves it alone. */
#define pl_steal(variable)                                    \
	({                                                    \
		__typeof__(*(variable)) stolen = *(variable); \
		*(variable) = NULL;                           \
		stolen;                                       \
	})

/* Cleanups that run at the end of the variable's block. */
#define pl_cleanup(function) __attribute__((cleanup(function)))
#define pl_autofree __attribute__((cleanup(pl_free_at_exit)))
#define pl_autoclose __attribute__((cleanup(pl_close_at_exit), unused))
#define PL_KEEP_ERRNO \
	const int kept_errno __attribute__((cleanup(pl_restore_errno), unused)) = errno
