#include "collect/feeds/exact/lines.h"

#include "base/error.h"

void pl_exact_lines_free(struct pl_exact_lines *lines)
{
	pl_stack_rows_free(&lines->rows);
	pl_map_free(&lines->places);
	pl_map_free(&lines->locations);
	pl_map_free(&lines->lines);
	pl_map_free(&lines->stacks);
}

static int add_place(struct pl_exact_lines *lines, const struct pl_code *code, uint64_t offset)
{
	const struct pl_exact_place *place = pl_map_get(&lines->places, { code, offset });

	if (!place)
		return -ENOMEM;
	if (lines->places.count > lines->rows.sites.count)
		PL_TRY(pl_stack_rows_add_sites(&lines->rows, &(struct pl_trie_site){ code, offset },
					       1));
	return (int)pl_map_id(&lines->places, place);
}

int pl_exact_place_of(struct pl_exact_lines *lines, const struct pl_code *code, uint64_t offset)
{
	/* The first sites are the stand-ins. */
	while (lines->places.count < PL_LAST_STAND_IN)
		PL_TRY(add_place(lines, NULL, lines->places.count + 1));

	int id = code ? add_place(lines, code, offset) : PL_SITE_UNKNOWN;

	PL_TRY(id);
	if (!lines->places.items[id - 1].line)
		lines->rows.sites.items[id - 1].state = PL_SITE_WANTS_NAME;
	return id;
}

static int add_location(struct pl_profile *profile, uint32_t place_id, pl_location_row row,
			void *data)
{
	struct pl_exact_lines *lines = data;
	struct pl_exact_place *place = &lines->places.items[place_id - 1];
	size_t known = lines->locations.count;
	const struct pl_exact_location *location =
		pl_map_get(&lines->locations,
			   { row.function_id, row.line, row.inlined, row.line_checksum, row.file });

	if (!location)
		return -ENOMEM;
	row.id = pl_map_id(&lines->locations, location);
	row.offset = 0;
	if (row.id > known)
		pl_profile_put(profile, PL_ROW(location, &row));

	const struct pl_exact_frame *line = pl_map_get(&lines->lines, { place->line, row.id });

	if (!line)
		return -ENOMEM;
	place->line = pl_map_id(&lines->lines, line);
	return 0;
}

int pl_exact_name_places(struct pl_exact_lines *lines, struct pl_profile *profile,
			 unsigned int flags)
{
	return pl_stack_rows_name(&lines->rows, profile, flags, add_location, lines);
}

uint32_t pl_exact_outer_function(const struct pl_exact_lines *lines, uint32_t line)
{
	while (lines->lines.items[line - 1].key.parent)
		line = lines->lines.items[line - 1].key.parent;
	return lines->locations.items[lines->lines.items[line - 1].key.location_id - 1]
		.key.function_id;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as functions are inlined */
int pl_exact_stack_of(struct pl_exact_lines *lines, struct pl_profile *profile, uint32_t parent,
		      uint32_t line)
{
	struct pl_exact_frame frame = lines->lines.items[line - 1];
	int outer = frame.key.parent ? pl_exact_stack_of(lines, profile, parent, frame.key.parent) :
				       (int)parent;

	PL_TRY(outer);

	size_t known = lines->stacks.count;
	const struct pl_exact_frame *stack =
		pl_map_get(&lines->stacks, { (uint32_t)outer, frame.key.location_id });

	if (!stack)
		return -ENOMEM;

	pl_stack_row row = { pl_map_id(&lines->stacks, stack), (uint32_t)outer,
			     frame.key.location_id };

	if (row.id > known)
		pl_profile_put(profile, PL_ROW(stack, &row));
	return (int)row.id;
}
