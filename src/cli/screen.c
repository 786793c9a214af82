#include "cli/screen.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/error.h"
#include "base/memstream.h"

#define HEIGHT_IN_FILE 40
#define COMMAND_PART 6 /* A command keeps one line in so many, and at least two. */

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define LINE_DOWN "\033D" /* in the same column, and scrolling if need be */
#define LINES_UP "\033[%uA"
#define GO_TO_ROW "\033[%u;1H"
#define CLEAR_LINE "\033[2K"
#define PLAIN_STYLE "\033[m"
#define CLEAR_BELOW "\033[J"
#define SCROLL_UP_TO_ROW "\033[1;%ur"
#define SCROLL_ALL "\033[r"
#define CUT_LONG_LINES "\033[?7l"
#define WRAP_LONG_LINES "\033[?7h"

static bool is_in_foreground(int fd)
{
	return tcgetpgrp(fd) == getpgrp();
}

int pl_screen_open(struct pl_screen *screen, bool is_shared)
{
	const char *kind = getenv("TERM");

	*screen = (struct pl_screen){ fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3),
				      isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0),
				      is_shared };
	screen->reads_keys =
		screen->is_terminal && !is_shared && tcgetattr(STDIN_FILENO, &screen->modes) == 0;
	return screen->out_fd < 0 ? pl_fail_errno("cannot write the output") : 0;
}

void pl_screen_close(struct pl_screen *screen)
{
	pl_screen_leave(screen);
	if (screen->reads_keys && is_in_foreground(STDIN_FILENO))
		tcsetattr(STDIN_FILENO, TCSANOW, &screen->modes);
	pl_close_at_exit(&screen->out_fd);
}

static unsigned int count_rows(const struct pl_screen *screen)
{
	struct winsize size = { 0 };

	ioctl(screen->out_fd, TIOCGWINSZ, &size);
	return size.ws_row > 2 ? size.ws_row : 24;
}

unsigned int pl_screen_height(const struct pl_screen *screen)
{
	if (!screen->is_terminal)
		return HEIGHT_IN_FILE;

	unsigned int rows = count_rows(screen);

	return rows - (screen->is_shared ? (unsigned int)pl_max(rows / COMMAND_PART, 2) : 1);
}

/* Scrolls what is on the screen up, until the panel fits below the cursor. */
static void make_room(struct pl_screen *screen, FILE *out)
{
	if (screen->height)
		fputs(SAVE_CURSOR SCROLL_ALL RESTORE_CURSOR CLEAR_BELOW, out);
	screen->nr_rows = count_rows(screen);
	screen->height = (unsigned int)pl_min(pl_screen_height(screen), screen->nr_rows - 1);
	for (unsigned int i = 0; i < screen->height; i++)
		fputs(LINE_DOWN, out);
	fprintf(out, LINES_UP, screen->height);
	if (screen->is_shared)
		fprintf(out, SAVE_CURSOR SCROLL_UP_TO_ROW RESTORE_CURSOR,
			screen->nr_rows - screen->height);
}

/* How many bytes of a line fit. A terminal would put the last of the others in the last column. */
static size_t fitting_length(const char *line, size_t length, size_t nr_columns)
{
	size_t at = 0;

	for (size_t width = 0, size; at < length; at += size) {
		wchar_t c;

		if (line[at] == '\033') {
			size = strcspn(line + at, "m\n") + 1;
			continue;
		}
		size = mbrtowc(&c, line + at, length - at, &(mbstate_t){ 0 });
		if (size > length - at || (width += (size_t)wcwidth(c)) > nr_columns)
			break;
	}
	return pl_min(at, length);
}

static void put_panel(struct pl_screen *screen, const char *picture, FILE *out)
{
	struct winsize size = { 0 };

	ioctl(screen->out_fd, TIOCGWINSZ, &size);
	if (!screen->height || screen->nr_rows != count_rows(screen))
		make_room(screen, out);
	fputs(SAVE_CURSOR CUT_LONG_LINES, out);
	for (unsigned int row = screen->nr_rows - screen->height; row < screen->nr_rows; row++) {
		size_t length = strcspn(picture, "\n");

		fprintf(out, GO_TO_ROW CLEAR_LINE "%.*s" PLAIN_STYLE, row + 1,
			(int)fitting_length(picture, length, size.ws_col ?: 80), picture);
		picture += length + (picture[length] == '\n');
	}
	fputs(WRAP_LONG_LINES RESTORE_CURSOR, out);
}

/* A shell sets the modes back when the job stops, so they are set for each picture. */
static void take_keys(const struct pl_screen *screen)
{
	struct termios modes = screen->modes;

	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	if (screen->reads_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

/* It goes out in one write, so that the command's output cannot come in between. */
int pl_screen_paint(struct pl_screen *screen, const char *picture)
{
	pl_autofree char *text = NULL;
	size_t size;

	if (screen->is_terminal && !is_in_foreground(screen->out_fd))
		return 0;

	FILE *out = open_memstream(&text, &size);

	if (!out)
		return pl_fail_memory();
	take_keys(screen);
	if (screen->is_terminal)
		put_panel(screen, picture, out);
	else
		fprintf(out, "%s\n", picture);
	PL_TRY(pl_close_memstream(out, &text));
	if (write(screen->out_fd, text, size) >= 0)
		return 0;
	screen->has_no_reader = errno == EPIPE;
	return screen->has_no_reader ? 0 : pl_fail_errno("cannot write the output");
}

void pl_screen_leave(struct pl_screen *screen)
{
	if (screen->height)
		dprintf(screen->out_fd, SCROLL_ALL GO_TO_ROW "\n", screen->nr_rows);
	screen->height = 0;
}

bool pl_screen_wants_end(const struct pl_screen *screen)
{
	char key = 0;

	if (screen->has_no_reader)
		return true;
	return screen->reads_keys && poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) > 0 &&
	       is_in_foreground(STDIN_FILENO) && read(STDIN_FILENO, &key, 1) == 1 &&
	       (key == 'q' || key == 'Q');
}
