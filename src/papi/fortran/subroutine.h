/*
 * The calling convention of Fortran. Every argument is a pointer. A string has no terminator and
 * is padded with blanks; its length is passed by value, after all other arguments.
 */
#pragma once

#include <papi.h>

/*
 * Compilers pass a length as an int or as a size_t. On the little-endian ABIs that we support,
 * reading an int is right for both.
 */
typedef int fortran_length;

/* Starts the definition of a subroutine, under each name that a compiler may give it. */
#define SUBROUTINE(lower, upper, ...)                                                \
	void papif_##lower(__VA_ARGS__);                                             \
	void papif_##lower##_(__VA_ARGS__) __attribute__((alias("papif_" #lower)));  \
	void papif_##lower##__(__VA_ARGS__) __attribute__((alias("papif_" #lower))); \
	void PAPIF_##upper(__VA_ARGS__) __attribute__((alias("papif_" #lower)));     \
	void papif_##lower(__VA_ARGS__)
