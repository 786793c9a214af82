/* Hardware counts of count_down(), which runs two instructions a round. */
#pragma once

#include "support/sets.h"

#define ROUNDS 1000000

/*
 * What the calls around the loop may add. Some real PMUs also count an instruction for each
 * interrupt. A sanitizer makes the calls many times longer.
 */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define INSTRUCTION_SLACK 100000
#else
#define INSTRUCTION_SLACK 5000
#endif

#define assert_rounds(instructions, rounds) \
	assert_in_range(instructions, 2 * (rounds), 2 * (rounds) + INSTRUCTION_SLACK)
