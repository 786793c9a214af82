/* Each level is listed when it is first needed: units, a unit's functions, a function's scopes. */
#include "symbols/scopes.h"

#include <dwarf.h>
#include <limits.h>

#include "base/memstream.h"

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

/* The namespaces, types, modules and functions round a DIE, from the innermost out. */
struct nest {
	Dwarf_Die *die;
	const struct nest *outer;
	int depth;
	unsigned int nr_unnamed; /* among its siblings, up to and with itself */
};

static bool qualifies(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* The type of a lambda has no name, and so gets a number. */
static void put_qualifiers(FILE *out, const struct nest *nest)
{
	if (!nest)
		return;
	put_qualifiers(out, nest->outer);

	int tag = dwarf_tag(nest->die);
	const char *name = string_of(nest->die, DW_AT_name);

	if (name && (tag == DW_TAG_subprogram || qualifies(nest->die)))
		fprintf(out, "%s::", name);
	else if (tag == DW_TAG_namespace)
		fputs("(anonymous namespace)::", out);
	else if (qualifies(nest->die))
		fprintf(out, "{unnamed#%u}::", nest->nr_unnamed);
}

/* What is private to a unit or a module has no linkage name, which would tell where it belongs. */
static int qualify(struct pl_scopes *scopes, const struct nest *nest, Dwarf_Die *die)
{
	const char *own = dwarf_diename(die);

	if (!own || !qualifies(nest->die) || name_of(die) != own)
		return 0;

	struct pl_qualified_name *known = pl_map_get(&scopes->qualified_names, die->addr);
	size_t size;
	FILE *out = known ? open_memstream(&known->name, &size) : NULL;

	if (!out)
		return -ENOMEM;
	put_qualifiers(out, nest);
	fputs(own, out);
	return pl_close_memstream(out, &known->name);
}

/* Functions also nest in namespaces, types and other functions. */
static int list_functions(struct pl_scopes *scopes, const struct nest *nest, pl_ranges *list)
{
	Dwarf_Die child;
	struct nest inner = { &child, nest, nest->depth + 1 };

	if (nest->depth == MAX_NESTING || dwarf_child(nest->die, &child))
		return 0;
	do {
		if (dwarf_tag(&child) == DW_TAG_subprogram) {
			PL_TRY(add_function(scopes, &child, list));
			PL_TRY(qualify(scopes, nest, &child));
		}
		inner.nr_unnamed += qualifies(&child) && !dwarf_hasattr(&child, DW_AT_name);
		if (dwarf_tag(&child) != DW_TAG_inlined_subroutine)
			PL_TRY(list_functions(scopes, &inner, list));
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
	return list_functions(
		scopes,
		&(struct nest){ type == DW_UT_skeleton && split.addr ? &split : &unit->die },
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

/* A copy of a function refers to its definition, and that to its declaration. */
static const char *full_name_of(const struct pl_scopes *scopes, Dwarf_Die die)
{
	const char *name = name_of(&die);
	Dwarf_Attribute attribute;

	for (int i = 0; name == string_of(&die, DW_AT_name) && i < MAX_ORIGINS; i++) {
		const struct pl_qualified_name *known =
			pl_map_find(&scopes->qualified_names, die.addr);

		if (known)
			return known->name;
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ?:
					       dwarf_attr(&die, DW_AT_specification, &attribute),
				       &die))
			break;
	}
	return name;
}

static int visit_scope(const struct visitor *v, uint32_t id, struct line line)
{
	struct pl_scope *scope = scope_at(v->scopes, id);
	const void *origin = origin_of(scope->die);
	const struct pl_whole_copy *copy = pl_map_find(&v->scopes->whole_copies, origin);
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
	return visit_frame(v, full_name_of(v->scopes, scope->die), file, line,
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
