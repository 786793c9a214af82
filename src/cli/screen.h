/*
 * A panel at the bottom of a terminal that is painted again and again. A command keeps the lines
 * above it, where its output scrolls as ever. If the output is no terminal, each picture follows
 * the last.
 */
#pragma once

#include <termios.h>

#include "base/util.h"

struct pl_screen {
	int out_fd;
	bool is_terminal, is_shared; /* with a command */
	unsigned int nr_rows,
		height; /* of the terminal and of the panel; 0 while it has no panel */
	bool reads_keys, has_no_reader;
	struct termios modes; /* of stdin, as they were */
};

/* It keeps a descriptor of its own for stdout. Close it in any case. */
int pl_screen_open(struct pl_screen *screen, bool is_shared);
void pl_screen_close(struct pl_screen *screen);

/* How many lines the next picture may have. */
unsigned int pl_screen_height(const struct pl_screen *screen);

int pl_screen_paint(struct pl_screen *screen, const char *picture);

/* Gives the whole terminal back until the next picture. The last one stays. */
void pl_screen_leave(struct pl_screen *screen);

/* Whether q has been pressed, or a pipe closed. A command's keys are its own. */
bool pl_screen_wants_end(const struct pl_screen *screen);
