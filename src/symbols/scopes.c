/* Each level is listed when it is first needed: units, a unit's functions, a function's scopes. */
#include "symbols/scopes.h"

#include <dwarf.h>
#include <limits.h>

#include "base/error.h"

/* Bounds for damaged files. */
#define MAX_NESTING 512
#define MAX_ORIGINS 16

/* A unit, a function, or an inlined copy of one. */
struct pl_scope {
	Dwarf_Die die;
	uint32_t parent; /* the id of the scope that holds it, or 0 */
	bool is_listed;
	bool lacks_split_part; /* of a unit */
	pl_ranges inside; /* of its functions, or of a function's inlined copies, with their ids */
};

static struct pl_scope *scope_at(const struct pl_scopes *scopes, uint64_t id)
{
	return scopes->all.items[id - 1];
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

/* A source file, whose name may count from the folder in which its unit was compiled. */
struct file {
	const char *name; /* or NULL */
	Dwarf_CU *unit;
};

/* dwarf_decl_file() takes file 0 for none, but since DWARF 5 it is clang's main file. */
static struct file file_in(Dwarf_Attribute *attribute)
{
	Dwarf_Files *files;
	Dwarf_Half version;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(attribute, &index) ||
	    !dwarf_cu_die(attribute->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
		return (struct file){ 0 };
	return (struct file){ dwarf_filesrc(files, index, NULL, NULL), attribute->cu };
}

/* Gives the path, which may be in `room`; or an empty one. */
static const char *path_of(struct file file, char room[static PATH_MAX])
{
	Dwarf_Die unit;

	if (!file.name || file.name[0] == '/' ||
	    !dwarf_cu_die(file.unit, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return file.name ?: "";

	const char *folder = string_of(&unit, DW_AT_comp_dir);

	/* Where a build has made the folder relative, libdw has put it in front already. */
	if (!folder || folder[0] != '/')
		return file.name;
	while (pl_starts_with(file.name, "./"))
		file.name += 2;
	snprintf(room, PATH_MAX, "%s/%s", folder, file.name);
	return room;
}

/* It is the same for all copies of a function in one unit, inlined or not. */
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

/* Lists the ranges of a scope that has any. Gives its id, 0 if it has no code, or an error. */
static int add_scope(struct pl_scopes *scopes, Dwarf_Die *die, uint32_t parent, pl_ranges *list)
{
	struct pl_range range = { .value = scopes->all.count + 1 };
	size_t known = list->count;
	Dwarf_Addr base;

	/* The linker moves the ranges of code that it has dropped to 0 or 1. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		if (range.start > 1)
			PL_TRY(pl_vec_push(list, range));
	if (list->count == known)
		return 0;

	pl_autofree struct pl_scope *scope = malloc(sizeof(*scope));

	if (!scope)
		return pl_fail_memory();
	*scope = (struct pl_scope){ *die, parent };
	PL_TRY(pl_vec_push(&scopes->all, scope));
	scope = NULL;
	return (int)range.value;
}

static int add_function(struct pl_scopes *scopes, Dwarf_Die *die, pl_ranges *list)
{
	size_t first_range = list->count;
	int id = add_scope(scopes, die, 0, list);

	if (id <= 0)
		return id;

	struct pl_whole_copy *copy = pl_map_get(&scopes->whole_copies, origin_of(*die));

	if (!copy)
		return -ENOMEM;
	copy->address = copy->address ?: list->items[first_range].start;
	return 0;
}

/* Only the public procedures of a module have a linkage name, which would tell the module. */
static int add_procedure(struct pl_scopes *scopes, Dwarf_Die *module, Dwarf_Die *die)
{
	const char *of_module = dwarf_diename(module), *own = dwarf_diename(die);
	struct pl_procedure *procedure =
		of_module && own ? pl_map_get(&scopes->procedures, die->addr) : NULL;

	if (procedure && asprintf(&procedure->name, "%s::%s", of_module, own) < 0)
		return -ENOMEM;
	return 0;
}

/* Functions also nest in namespaces, types and other functions. */
static int list_functions(struct pl_scopes *scopes, Dwarf_Die *die, int nesting, pl_ranges *list)
{
	Dwarf_Die child;

	if (nesting == MAX_NESTING || dwarf_child(die, &child))
		return 0;
	do {
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			PL_TRY(add_function(scopes, &child, list));
		if (dwarf_tag(&child) == DW_TAG_subprogram && dwarf_tag(die) == DW_TAG_module)
			PL_TRY(add_procedure(scopes, die, &child));
		if (dwarf_tag(&child) != DW_TAG_inlined_subroutine)
			PL_TRY(list_functions(scopes, &child, nesting + 1, list));
	} while (!dwarf_siblingof(&child, &child));
	return 0;
}

static int list_inlined(struct pl_scopes *scopes, Dwarf_Die *die, uint32_t parent, int nesting,
			pl_ranges *list)
{
	Dwarf_Die child;

	if (nesting == MAX_NESTING || dwarf_child(die, &child))
		return 0;
	do {
		int tag = dwarf_tag(&child);
		int id = tag == DW_TAG_inlined_subroutine ?
				 add_scope(scopes, &child, parent, list) :
				 (int)parent;

		PL_TRY(id);
		if (id && tag != DW_TAG_subprogram)
			PL_TRY(list_inlined(scopes, &child, (uint32_t)id, nesting + 1, list));
	} while (!dwarf_siblingof(&child, &child));
	return 0;
}

static int list_unit(struct pl_scopes *scopes, struct pl_scope *unit)
{
	Dwarf_Die split = { 0 };
	uint8_t type = 0;

	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	unit->lacks_split_part = type == DW_UT_skeleton && !split.addr;
	return list_functions(scopes, type == DW_UT_skeleton && split.addr ? &split : &unit->die, 0,
			      &unit->inside);
}

/* Inner scopes are listed later, so the one with the highest id is the innermost. 0 if none. */
static uint32_t innermost(const pl_ranges *list, uint64_t address)
{
	uint64_t id = 0;

	pl_ranges_for_each_at(range, list, address)
		id = pl_max(id, range->value);
	return (uint32_t)id;
}

/* Gives the id of the innermost scope that a unit or function lists, 0 if none, or an error. */
static int look_inside(struct pl_scopes *scopes, uint32_t id, uint64_t address)
{
	struct pl_scope *scope = scope_at(scopes, id);

	if (!scope->is_listed) {
		PL_TRY(dwarf_tag(&scope->die) == DW_TAG_subprogram ?
			       list_inlined(scopes, &scope->die, id, 0, &scope->inside) :
			       list_unit(scopes, scope));
		pl_ranges_sort(&scope->inside);
		scope->is_listed = true;
	}
	return (int)innermost(&scope->inside, address);
}

struct line {
	struct file file;
	uint32_t number;
};

static struct line line_at(struct pl_scope *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int number;

	if (dwarf_lineno(row, &number) || number < 0)
		return (struct line){ 0 };
	return (struct line){ { dwarf_linesrc(row, NULL, NULL), unit->die.cu }, (uint32_t)number };
}

struct visitor {
	struct pl_scopes *scopes;
	struct pl_scope *unit;
	pl_source_frame_visitor *visit;
	void *data;
};

static int visit_frame(const struct visitor *v, const char *name, struct file file,
		       struct line line, uint64_t whole_copy)
{
	char room[2][PATH_MAX];

	return v->visit(&(struct pl_source_frame){ name ?: "", path_of(file, room[0]),
						   path_of(line.file, room[1]), line.number,
						   whole_copy },
			v->data);
}

static int visit_scope(const struct visitor *v, uint32_t id, struct line line)
{
	struct pl_scope *scope = scope_at(v->scopes, id);
	const void *origin = origin_of(scope->die);
	const struct pl_whole_copy *copy = pl_map_find(&v->scopes->whole_copies, origin);
	const struct pl_procedure *procedure = pl_map_find(&v->scopes->procedures, origin);
	Dwarf_Attribute attribute;
	struct file file = file_in(dwarf_attr_integrate(&scope->die, DW_AT_decl_file, &attribute));

	/* What a compiler has made up, such as the body of an OpenMP loop, is declared nowhere. */
	if (!file.name && copy)
		file = line_at(v->unit, copy->address).file;
	if (scope->parent)
		PL_TRY(visit_scope(v, scope->parent,
				   (struct line){ file_in(dwarf_attr(&scope->die, DW_AT_call_file,
								     &attribute)),
						  number_of(&scope->die, DW_AT_call_line) }));
	return visit_frame(v, procedure ? procedure->name : name_of(&scope->die), file, line,
			   copy ? copy->address : 0);
}

int pl_scopes_visit(struct pl_scopes *scopes, uint64_t address, pl_source_frame_visitor *visit,
		    void *data)
{
	uint32_t unit = innermost(&scopes->units, address);

	if (!unit)
		return 0;

	struct visitor v = { scopes, scope_at(scopes, unit), visit, data };
	struct line line = line_at(v.unit, address);
	int function = look_inside(scopes, unit, address);

	if (function <= 0)
		return function ?: visit_frame(&v, NULL, (struct file){ 0 }, line, 0);

	int inlined = look_inside(scopes, (uint32_t)function, address);

	PL_TRY(inlined);
	return visit_scope(&v, (uint32_t)(inlined ?: function), line);
}

enum pl_lack pl_scopes_lack(const struct pl_scopes *scopes, uint64_t address)
{
	uint32_t unit = innermost(&scopes->units, address);

	return unit && scope_at(scopes, unit)->lacks_split_part ? scopes->opened.lack_if_unsplit :
								  scopes->opened.lack;
}

/* It goes through all units, because clang writes no .debug_aranges. */
int pl_scopes_open(struct pl_scopes *scopes, struct pl_elf *elf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	scopes->opened = pl_open_dwarf(elf);
	while (scopes->opened.dwarf &&
	       !dwarf_get_units(scopes->opened.dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			PL_TRY(add_scope(scopes, &die, 0, &scopes->units));
	pl_ranges_sort(&scopes->units);
	return 0;
}
