/*
 * Makes a table fit the page's limit, and keeps the rows that a sort or a filter would put on top:
 * the highest and the lowest of each column, overall and, if there is room, among the rows of each
 * name, and of each name in each thread. For the timeline, the other calls and launches become
 * runs: their number and time in a period.
 */
#pragma once

#include "views/html/tables.h"

int pl_thin_page_table(struct pl_page_table *table);
