/* The jitdump format: a header, and records of which some name a piece of code or move it. */
#include "base/map.h"
#include "symbols/table.h"

#define MAGIC 0x4a695444
#define HAS_TSC_TIMES 1 /* a flag of the header */

enum {
	CODE_LOAD,
	CODE_MOVE,
};

struct header {
	uint32_t magic, version, size, machine, unused, pid;
	uint64_t time, flags;
};

struct record {
	uint32_t kind, size;
	uint64_t time;
	uint32_t pid, tid;
	uint64_t place;
	union {
		struct {
			uint64_t start, size, index; /* The name and the code follow. */
		} load;
		struct {
			uint64_t old_start, start, size, index;
		} move;
	};
};

typedef PL_MAP(struct loaded {
	uint64_t key; /* its index */
	struct pl_symbol symbol;
}) loaded_code;

static void free_loaded(loaded_code *loaded)
{
	pl_map_free(loaded);
}

static int add_symbol(struct pl_symbol_table *table, uint64_t start, uint64_t size,
		      struct pl_symbol symbol, uint64_t time)
{
	PL_TRY(pl_vec_push(&table->written, (struct pl_jit_moment){ .ns = time }));
	return pl_symbols_add(table, start, size, symbol);
}

static int take_record(struct pl_symbol_table *table, loaded_code *all, const struct record *record,
		       const char *bytes)
{
	const size_t name_offset = offsetof(struct record, load) + sizeof(record->load);
	struct loaded *loaded;

	if (record->kind == CODE_MOVE && record->size >= sizeof(*record) && record->move.size &&
	    (loaded = pl_map_find(all, record->move.index)))
		return add_symbol(table, record->move.start, record->move.size, loaded->symbol,
				  record->time);
	if (record->kind != CODE_LOAD || record->size <= name_offset || !record->load.size ||
	    !bytes[name_offset])
		return 0;
	loaded = pl_map_get(all, record->load.index);
	if (!loaded)
		return -ENOMEM;
	loaded->symbol =
		(struct pl_symbol){ bytes + name_offset,
				    strnlen(bytes + name_offset, record->size - name_offset) };
	return add_symbol(table, record->load.start, record->load.size, loaded->symbol,
			  record->time);
}

int pl_parse_jit_dump(struct pl_symbol_table *table, const char *bytes, size_t size, size_t *at)
{
	pl_cleanup(free_loaded) loaded_code all = { 0 };
	struct header header = { 0 };

	if (size >= sizeof(header))
		memcpy(&header, bytes, sizeof(header));
	if (header.magic != MAGIC)
		return 0;
	for (*at = *at ?: header.size; *at < size;) {
		struct record record = { 0 };

		memcpy(&record, bytes + *at, pl_min(sizeof(record), size - *at));
		/* The last may be half written. */
		if (record.size < offsetof(struct record, pid) || record.size > size - *at)
			break;
		if (header.flags & HAS_TSC_TIMES)
			record.time = 0;
		PL_TRY(take_record(table, &all, &record, bytes + *at));
		*at += record.size;
	}
	return 0;
}
