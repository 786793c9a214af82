/* YAML as JSON, so that one reader of jobs serves both. */
#include <yaml.h>

#include "base/error.h"
#include "cli/rocprof/input.h"

#define DEEPEST 32

/*
 * Aliases let a short file stand for a huge document. So each node has a weight, which is about the
 * bytes that it would take with its aliases written out, and their sum is limited.
 */
#define NODE_WEIGHT 8
#define MOST_WEIGHT (4 * PL_ROCPROF_LARGEST_INPUT)

struct yaml_reader {
	yaml_parser_t parser;
	yaml_event_t event;
	json_t *anchors; /* Each name has a pair: the node and its weight. */
	json_int_t weight;
};

static void free_yaml_reader(struct yaml_reader *reader)
{
	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
	json_decref(reader->anchors);
}

static int fail_at_event(const struct yaml_reader *reader, const char *problem)
{
	return pl_fail(EINVAL, "line %zu: %s", reader->event.start_mark.line + 1, problem);
}

/* libyaml has the same words for each character that cannot start a value. */
static const char *problem_of(const yaml_parser_t *parser)
{
	int next = parser->error == YAML_SCANNER_ERROR ? *parser->buffer.pointer : 0;

	return next == '\t' ? "indent with spaces, not with a tab" :
	       next == '%'  ? "a value that starts with '%' needs quotes" :
			      parser->problem;
}

/* Gives the type of the next event, or an error. */
static int advance(struct yaml_reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;

	yaml_event_delete(&reader->event);
	if (yaml_parser_parse(&reader->parser, &reader->event))
		return (int)reader->event.type;
	if (parser->error == YAML_MEMORY_ERROR)
		return pl_fail_memory();
	if (parser->error == YAML_READER_ERROR)
		return pl_fail(EINVAL, "byte %zu: %s; save it as UTF-8", parser->problem_offset + 1,
			       parser->problem);
	return pl_fail(EINVAL, "line %zu, column %zu: bad YAML: %s", parser->problem_mark.line + 1,
		       parser->problem_mark.column + 1, problem_of(parser));
}

static int add_weight(struct yaml_reader *reader, json_int_t weight)
{
	reader->weight += weight;
	return reader->weight > MOST_WEIGHT ? fail_at_event(reader, "there are too many values") :
					      0;
}

/*
 * Each read_ function starts at the first event of a node, and ends at its last. The caller frees
 * `*node`, also after a failure.
 */
static int read_node(struct yaml_reader *reader, int depth, json_t **node);

static int read_scalar(struct yaml_reader *reader, json_t **node)
{
	const char *text = (const char *)reader->event.data.scalar.value;
	bool is_null = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
		       (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);

	if (strlen(text) != reader->event.data.scalar.length)
		return fail_at_event(reader, "a value holds a NUL character");
	*node = is_null ? json_null() : json_string_nocheck(text);
	return *node ? add_weight(reader, (json_int_t)strlen(text)) : pl_fail_memory();
}

static int read_alias(struct yaml_reader *reader, json_t **node)
{
	const json_t *pair =
		json_object_get(reader->anchors, (const char *)reader->event.data.alias.anchor);

	if (!pair)
		return fail_at_event(reader, "this alias has no anchor before it");
	*node = json_incref(json_array_get(pair, 0));
	return add_weight(reader, json_integer_value(json_array_get(pair, 1)));
}

static int read_sequence(struct yaml_reader *reader, int depth, json_t **node)
{
	*node = json_array();
	for (int type; (type = advance(reader)) != YAML_SEQUENCE_END_EVENT;) {
		json_auto_t *item = NULL;

		PL_TRY(type);
		PL_TRY(read_node(reader, depth, &item));
		if (json_array_append(*node, item) != 0)
			return pl_fail_memory();
	}
	return *node ? 0 : pl_fail_memory();
}

static int read_pair(struct yaml_reader *reader, int depth, json_t *mapping)
{
	json_auto_t *key = NULL;
	json_auto_t *value = NULL;

	PL_TRY(read_node(reader, depth, &key));
	if (!json_is_string(key))
		return fail_at_event(reader, "expected a name before the colon");
	if (json_object_get(mapping, json_string_value(key)))
		return fail_at_event(reader, "this key is there twice; a new job starts with '-'");
	PL_TRY(advance(reader));
	PL_TRY(read_node(reader, depth, &value));
	return json_object_set_nocheck(mapping, json_string_value(key), value) ? pl_fail_memory() :
										 0;
}

/* The key "<<" brings in the keys of another mapping, or of a list of them, that this one lacks. */
static int merge_keys(const struct yaml_reader *reader, json_t *mapping)
{
	json_auto_t *others = json_incref(json_object_get(mapping, "<<"));
	size_t count = json_is_array(others) ? json_array_size(others) : others != NULL;

	json_object_del(mapping, "<<");
	for (size_t i = 0; i < count; i++)
		if (json_object_update_missing(mapping, json_array_get(others, i) ?: others) != 0)
			return fail_at_event(reader, "the '<<' before this takes keys with values");
	return 0;
}

static int read_mapping(struct yaml_reader *reader, int depth, json_t **node)
{
	*node = json_object();
	if (!*node)
		return pl_fail_memory();
	for (int type; (type = advance(reader)) != YAML_MAPPING_END_EVENT;) {
		PL_TRY(type);
		PL_TRY(read_pair(reader, depth, *node));
	}
	return merge_keys(reader, *node);
}

static const char *anchor_of(const yaml_event_t *event)
{
	return (const char *)(event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor :
			      event->type == YAML_SEQUENCE_START_EVENT ?
								 event->data.sequence_start.anchor :
								 event->data.mapping_start.anchor);
}

static int read_node(struct yaml_reader *reader, int depth, json_t **node)
{
	yaml_event_type_t type = reader->event.type;
	json_int_t weight_before = reader->weight;

	if (depth == DEEPEST)
		return fail_at_event(reader, "this is nested too deeply");
	if (type == YAML_ALIAS_EVENT)
		return read_alias(reader, node);

	pl_autofree char *anchor = strdup(anchor_of(&reader->event) ?: "");

	PL_TRY(anchor ? add_weight(reader, NODE_WEIGHT) : pl_fail_memory());
	PL_TRY(type == YAML_SCALAR_EVENT	 ? read_scalar(reader, node) :
	       type == YAML_SEQUENCE_START_EVENT ? read_sequence(reader, depth + 1, node) :
						   read_mapping(reader, depth + 1, node));
	if (*anchor &&
	    json_object_set_new(reader->anchors, anchor,
				json_pack("[OI]", *node, reader->weight - weight_before)))
		return pl_fail_memory();
	return 0;
}

int pl_rocprof_parse_yaml(const char *text, json_t **document)
{
	pl_cleanup(free_yaml_reader) struct yaml_reader reader = { .anchors = json_object() };

	if (!reader.anchors || !yaml_parser_initialize(&reader.parser))
		return pl_fail_memory();
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
	for (int type; (type = advance(&reader)) != YAML_STREAM_END_EVENT;) {
		PL_TRY(type);
		if (type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (*document)
			return fail_at_event(&reader, "a second document starts here");
		PL_TRY(advance(&reader));
		PL_TRY(read_node(&reader, 0, document));
	}
	return 0;
}
