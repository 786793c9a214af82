#include "instructions/way_out.h"

#include "base/map.h"

#define MOST_STEPS 30000
#define MOST_WAITING_PATHS 512
#define MOST_STORES 48
#define MOST_CALL_DEPTHS 4

/* One path through the function. */
struct path {
	uint64_t address;
	struct pl_term registers[PL_PC_REGISTER + 1];
	size_t nr_call_depths;
	struct pl_term call_depths[MOST_CALL_DEPTHS]; /* the stack pointers at its calls */
	size_t nr_stores;
	struct store {
		struct pl_term address, value;
	} stores[MOST_STORES];
};

typedef PL_VEC(struct path) paths;

/* A call may never return, and what follows it then is another function. So those paths go last. */
struct exploration {
	paths forked, called;
	size_t nr_resumed; /* of `called`, which are taken in their order */
	PL_MAP(struct { uint64_t key; }) seen;
	size_t nr_steps;
	uint16_t last_unknown;
};

static void free_exploration(struct exploration *e)
{
	pl_vec_free(&e->forked);
	pl_vec_free(&e->called);
	pl_map_free(&e->seen);
}

/*
 * Unknown values are told apart, since a realigned stack pointer is one, and has stores beside it.
 */
static struct pl_term new_unknown(struct exploration *e)
{
	e->last_unknown = e->last_unknown % UINT16_MAX + 1;
	e->last_unknown = (uint16_t)pl_max(e->last_unknown, PL_PC_REGISTER + 1);
	return (struct pl_term){ e->last_unknown };
}

static struct pl_term plus(struct pl_term term, int32_t offset)
{
	term.offsets[term.nr_loads] =
		(int32_t)((uint32_t)term.offsets[term.nr_loads] + (uint32_t)offset);
	return term;
}

static bool are_equal(struct pl_term a, struct pl_term b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

static struct store *find_store(struct path *path, struct pl_term address)
{
	for (size_t i = 0; i < path->nr_stores; i++)
		if (are_equal(path->stores[i].address, address))
			return &path->stores[i];
	return NULL;
}

static struct pl_term load(struct exploration *e, struct path *path, struct pl_term address)
{
	const struct store *store = find_store(path, address);

	if (store)
		return store->value;
	if (!pl_term_is_known(address) || address.nr_loads == PL_MOST_LOADS)
		return new_unknown(e);
	address.nr_loads++;
	return address;
}

/* A function saves its caller's registers first, so the stores that find no room matter least. */
static void store(struct path *path, struct pl_term address, struct pl_term value)
{
	struct store *earlier = find_store(path, address);

	if (earlier)
		earlier->value = value;
	else if (path->nr_stores < MOST_STORES)
		path->stores[path->nr_stores++] = (struct store){ address, value };
}

static void spoil(struct exploration *e, struct path *path, uint32_t registers)
{
	for (; registers; registers &= registers - 1)
		path->registers[__builtin_ctz(registers)] = new_unknown(e);
}

static void execute(struct exploration *e, struct path *path,
		    const struct pl_instruction *instruction)
{
	for (size_t i = 0; i < instruction->nr_moves; i++) {
		struct pl_move move = instruction->moves[i];
		struct pl_term address = plus(path->registers[move.base], move.offset);

		if (move.kind == PL_STORE)
			store(path, address, path->registers[move.number]);
		else
			path->registers[move.number] =
				move.kind == PL_LOAD ? load(e, path, address) : address;
	}
	spoil(e, path, instruction->spoiled);
}

static bool has_called_at(const struct path *path, struct pl_term sp)
{
	for (size_t i = 0; i < path->nr_call_depths; i++)
		if (are_equal(path->call_depths[i], sp))
			return true;
	return false;
}

static void pass_call(struct exploration *e, struct path *path)
{
	struct pl_term sp = path->registers[PL_SP_REGISTER];
	uint32_t all = (uint32_t)((1ULL << PL_NR_REGISTERS) - 1);

	spoil(e, path, all & ~pl_kept_registers & ~(1U << PL_SP_REGISTER));
	if (!has_called_at(path, sp) && path->nr_call_depths < MOST_CALL_DEPTHS)
		path->call_depths[path->nr_call_depths++] = sp;
}

/*
 * A function that calls another has a frame. If it seems to have had none, the call has not
 * returned, and the path has run on through the next function.
 */
static bool is_way_out(const struct path *path)
{
	struct pl_term sp = path->registers[PL_SP_REGISTER];

	if (!pl_term_is_known(sp) || !pl_term_is_known(path->registers[PL_PC_REGISTER]))
		return false;
	if (sp.origin == PL_SP_REGISTER && !sp.nr_loads && sp.offsets[0] < pl_pushed_by_call)
		return false;
	return !has_called_at(path, plus(sp, -pl_pushed_by_call));
}

static int put_aside(paths *list, const struct path *path)
{
	return list->count < MOST_WAITING_PATHS ? pl_vec_push(list, *path) : 0;
}

/* Gives 1 for the first visit of an address, else 0, or an error. */
static int visit(struct exploration *e, uint64_t address)
{
	size_t known = e->seen.count;

	return pl_map_get(&e->seen, address) ? e->seen.count > known : -ENOMEM;
}

/* Gives 1 if the path ends in a way out, else 0, or an error. */
static int follow(struct exploration *e, const struct pl_text *text, struct path *path)
{
	int is_new = visit(e, path->address);

	while (is_new > 0 && e->nr_steps++ < MOST_STEPS) {
		struct pl_instruction instruction = pl_decode_at(text, path->address);
		uint64_t next = path->address + instruction.size;

		execute(e, path, &instruction);
		path->address = next;
		switch (instruction.control) {
		case PL_GOES_ON:
			break;
		case PL_FORKS:
			/* The higher address is mostly the nearer to the return. */
			path->address = pl_min(next, instruction.target);
			PL_TRY(put_aside(&e->forked, path));
			path->address = pl_max(next, instruction.target);
			is_new = visit(e, path->address);
			break;
		case PL_JUMPS:
			path->address = instruction.target;
			is_new = visit(e, path->address);
			break;
		case PL_CALLS:
			pass_call(e, path);
			return put_aside(&e->called, path);
		case PL_JUMPS_TO_FUNCTION:
		case PL_RETURNS:
			return is_way_out(path);
		default:
			return 0;
		}
	}
	return is_new < 0 ? is_new : 0;
}

int pl_find_way_out(const struct pl_text *text, uint64_t address, bool after_call,
		    struct pl_way_out *way)
{
	pl_cleanup(free_exploration) struct exploration e = { 0 };
	struct path path = { address };
	int found;

	for (uint16_t number = 0; number <= PL_PC_REGISTER; number++)
		path.registers[number].origin = number;
	if (after_call)
		pass_call(&e, &path);
	while (!(found = follow(&e, text, &path)) && e.nr_steps < MOST_STEPS) {
		if (e.forked.count)
			path = e.forked.items[--e.forked.count];
		else if (e.nr_resumed < e.called.count)
			path = e.called.items[e.nr_resumed++];
		else
			break;
	}
	memcpy(way->registers, path.registers, sizeof(way->registers));
	return found;
}
