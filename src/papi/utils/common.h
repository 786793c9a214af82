/*
 * What the utilities share. Scripts parse their output, so labels, columns and exit statuses are
 * those of PAPI's utilities.
 */
#pragma once

#include <papi.h>
#include <stdbool.h>

enum {
	LINE_WIDTH = 80
};

/* Exits with a message unless the result is PAPI_OK. */
void require(int result, const char *what);

/* These exit on failure. */
void start_papi(void);
int new_set(void);

/* Prints the usage and exits: with success for the option 'h', with failure for any other. */
_Noreturn void exit_with_usage(int option, const char *usage);

/* The status for main() to return: a failure if some output was lost. */
int finish_output(void);

/* These set `*event` to the first event of a walk, if there is one. */
bool first_preset(int *event);
bool first_native(int *event, int component);

/* Whether the event can join the set, which is left as it was. */
bool fits(int set, int event);

bool is_derived(const PAPI_event_info_t *info);

/* Moves `*event` to its next qualifier, and describes it. The symbol is cut down to ":NAME". */
bool next_qualifier(int *event, int component, PAPI_event_info_t *info);

void print_rule(char c);
void print_version(int version);

/* The title, and a description of the machine. */
void print_banner(const char *title);

/* A table of presets. `available` is that column's text, or NULL if there is no such column. */
void print_preset_heading(bool with_available);
void print_preset_row(const PAPI_event_info_t *info, const char *available);
