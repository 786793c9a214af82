/* Lines and inlined functions from DWARF, in one pass over each unit that has a place in it. */
#include <dwarf.h>
#include <string.h>

#include "base/progress.h"
#include "symbols/places.h"

/* Bounds for damaged files. */
#define MAX_NESTING 512
#define MAX_ORIGINS 16

struct ranges {
	ptrdiff_t next;
	Dwarf_Addr base, start, end;
};

/* The linker moves the ranges of code that it dropped to 0 or 1. */
static bool next_range(Dwarf_Die *die, struct ranges *r)
{
	do
		r->next = dwarf_ranges(die, r->next, &r->base, &r->start, &r->end);
	while (r->next > 0 && r->start <= 1);
	return r->next > 0;
}

static uint32_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : (uint32_t)number;
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* In C a linkage name is an internal alias, such as glibc's __GI_memcpy. */
static const char *name_of(Dwarf_Die *die)
{
	const char *name = string_of(die, DW_AT_linkage_name);

	if (!name)
		name = string_of(die, DW_AT_MIPS_linkage_name);
	if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
		return name;
	return string_of(die, DW_AT_name);
}

/* dwarf_decl_file() takes file 0 for none, but since DWARF 5 it is clang's main file. */
static const char *file_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Half version;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static const void *origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	for (int i = 0; i < MAX_ORIGINS; i++) {
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute),
				       &origin))
			break;
		die = origin;
	}
	return die.addr;
}

/* Gives the id of the new scope, 0 if no place is in it, or an error. */
static int add_scope(Dwarf_Die *die, uint32_t parent, struct pl_places *places)
{
	uint32_t id = (uint32_t)places->scopes.count + 1;
	bool used = false;

	for (struct ranges range = { 0 }; next_range(die, &range);) {
		pl_places_for_each_in(place, places, range.start, range.end) {
			place->scope = id;
			used = true;
		}
	}
	if (!used)
		return 0;

	struct pl_scope scope = { parent, number_of(die, DW_AT_call_line), name_of(die),
				  file_of(die), origin_of(*die) };

	return pl_vec_push(&places->scopes, scope) ? -ENOMEM : (int)id;
}

/* Inner scopes come later, and so have the last word. Functions also nest in types and functions.
 */
static int visit_children(Dwarf_Die *die, uint32_t scope, int nesting, struct pl_places *places)
{
	Dwarf_Die child;

	if (nesting == MAX_NESTING || dwarf_child(die, &child))
		return 0;
	do {
		int tag = dwarf_tag(&child), inner = (int)scope;

		if (tag == DW_TAG_subprogram) {
			inner = add_scope(&child, 0, places);
		} else if (tag == DW_TAG_inlined_subroutine) {
			inner = scope ? add_scope(&child, scope, places) : 0;
			if (!inner)
				continue;
		}
		if (inner < 0 || visit_children(&child, (uint32_t)inner, nesting + 1, places))
			return -ENOMEM;
	} while (!dwarf_siblingof(&child, &child));
	return 0;
}

/* Gives the number of places in the unit. */
static size_t find_lines(Dwarf_Die *unit, struct pl_places *places)
{
	size_t count = 0;
	int line;

	for (struct ranges range = { 0 }; next_range(unit, &range);) {
		pl_places_for_each_in(place, places, range.start, range.end) {
			if (!dwarf_lineno(dwarf_getsrc_die(unit, place->address), &line) &&
			    line > 0)
				place->line = (uint32_t)line;
			count++;
		}
	}
	return count;
}

/* It goes through all units, because clang writes no .debug_aranges. */
int pl_find_scopes(Dwarf *dwarf, struct pl_places *places)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die, split;
	size_t done = 0;
	uint8_t type;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL)) {
		size_t count = die.addr ? find_lines(&die, places) : 0;

		if (!count)
			continue;
		if (type == DW_UT_skeleton &&
		    !dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL) && split.addr)
			die = split;
		if (visit_children(&die, 0, 0, places))
			return -ENOMEM;
		done += count;
		pl_progress("Reading debug information", pl_min(done, places->count),
			    places->count);
	}
	return 0;
}
