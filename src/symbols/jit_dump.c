/* The jitdump format: a header, and records of which some name a piece of code or move it. */
#include "base/map.h"
#include "symbols/table.h"

#define MAGIC 0x4a695444

enum {
	CODE_LOAD,
	CODE_MOVE,
};

struct header {
	uint32_t magic, version, size;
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

static int take_record(struct pl_symbol_table *table, loaded_code *all, const struct record *record,
		       const char *bytes)
{
	const size_t name_offset = offsetof(struct record, load) + sizeof(record->load);
	struct loaded *loaded;

	if (record->kind == CODE_MOVE && record->size >= sizeof(*record) && record->move.size &&
	    (loaded = pl_map_find(all, record->move.index)))
		return pl_symbols_add(table, record->move.start, record->move.size, loaded->symbol);
	if (record->kind != CODE_LOAD || record->size <= name_offset || !record->load.size ||
	    !bytes[name_offset])
		return 0;
	loaded = pl_map_get(all, record->load.index);
	if (!loaded)
		return -ENOMEM;
	loaded->symbol =
		(struct pl_symbol){ bytes + name_offset,
				    strnlen(bytes + name_offset, record->size - name_offset) };
	return pl_symbols_add(table, record->load.start, record->load.size, loaded->symbol);
}

int pl_parse_jit_dump(struct pl_symbol_table *table, const char *bytes, size_t size)
{
	pl_cleanup(free_loaded) loaded_code all = { 0 };
	struct header header = { 0 };

	if (size >= sizeof(header))
		memcpy(&header, bytes, sizeof(header));
	for (size_t at = header.size; header.magic == MAGIC && at < size;) {
		struct record record = { 0 };

		memcpy(&record, bytes + at, pl_min(sizeof(record), size - at));
		/* The last may be half written. */
		if (record.size < offsetof(struct record, pid) || record.size > size - at)
			break;
		PL_TRY(take_record(table, &all, &record, bytes + at));
		at += record.size;
	}
	return 0;
}
