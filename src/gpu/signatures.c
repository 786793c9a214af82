#include "gpu/signatures.h"

#include "channel/extents.h"

#define MOST_BYTES (16 << 20) /* of a tree */

/* No address of user mode has this bit, so a key that starts with an id is no root's. */
#define FROM_ID (1ULL << 63)

struct pl_signature {
	uint32_t id;
	struct pl_stack_view stack; /* with no words */
	size_t count;
	struct mark {
		uint64_t word, place;
	} marks[];
};

/* A frame may have gaps that AddressSanitizer guards, so no function of libc may read a stack. */
static uint64_t word_at(const struct pl_stack_view *stack, size_t place)
{
	return ((const volatile uint64_t *)stack->words)[place];
}

static const struct mark *find_difference(const struct pl_signature *signature,
					  const struct pl_stack_view *stack)
{
	for (const struct mark *mark = signature->marks; mark < signature->marks + signature->count;
	     mark++)
		if (word_at(stack, mark->place) != mark->word)
			return mark;
	return NULL;
}

/* Gives the stack's id. Or it gives 0, and the key under which to add the stack. */
static uint32_t search(const struct pl_signature_tree *tree, const struct pl_stack_view *stack,
		       struct pl_signature_key *key)
{
	*key = (struct pl_signature_key){ stack->base, stack->count, stack->python_hash };

	for (const struct pl_signature_link *link = pl_map_find(&tree->links, *key); link;) {
		const struct mark *mark = find_difference(link->signature, stack);

		if (!mark)
			return link->signature->id;
		*key = (struct pl_signature_key){ FROM_ID | link->signature->id, mark->place,
						  word_at(stack, mark->place) };
		/* All words that are no code share one link, since data may differ each time. */
		link = pl_map_find(&tree->links, *key) ?:
			       pl_map_find(&tree->links, { key->from, key->place, 0 });
	}
	return 0;
}

static void clear(struct pl_signature_tree *tree)
{
	pl_vec_for_each(link, &tree->links)
		free(link->signature);
	pl_map_free(&tree->links);
	tree->size = 0;
}

/* Adds the words of a stack that are in `code`, or with no code all that are not 0. */
static void insert(struct pl_signature_tree *tree, const struct pl_code_ranges *code,
		   const struct pl_stack_view *stack, uint32_t id)
{
	pl_autovec PL_VEC(struct mark) marks = { 0 };
	struct pl_signature_key key;

	if (search(tree, stack, &key))
		return;
	if (key.from & FROM_ID && code && !pl_is_in_code(code, key.word))
		key.word = 0;
	for (size_t place = 0; place < stack->count; place++) {
		uint64_t word = word_at(stack, place);

		if (word && (!code || pl_is_in_code(code, word)) &&
		    pl_vec_push(&marks, (struct mark){ word, place }) != 0)
			return;
	}

	size_t size = sizeof(struct pl_signature) + marks.count * sizeof(struct mark);
	struct pl_signature *signature = marks.count ? malloc(size) : NULL;
	struct pl_signature_link *link = signature ? pl_map_get(&tree->links, key) : NULL;

	if (!link || link->signature) {
		free(signature);
		return;
	}
	*signature = (struct pl_signature){ id, *stack, marks.count };
	signature->stack.words = NULL;
	memcpy(signature->marks, marks.items, marks.count * sizeof(struct mark));
	link->signature = signature;
	tree->size += size + sizeof(*link);
}

/* False if there is none yet. One that a later answer has replaced comes with no places. */
static bool read_answer(const struct pl_launch_stacks *shared, uint32_t id,
			struct pl_launch_answer *answer)
{
	const struct pl_launch_answer *slot = &shared->answers[id % PL_LAUNCH_ANSWERS];
	uint32_t found = PL_FOLLOW(slot->id);

	if (!found || (int32_t)(found - id) < 0)
		return false;
	/* Each of these loads acquires, so that the second look at the id comes after them all. */
	answer->count = PL_FOLLOW(slot->count);
	for (size_t i = 0; i < pl_min(answer->count, ARRAY_SIZE(answer->places)); i++)
		answer->places[i] = PL_FOLLOW(slot->places[i]);
	if (found != id || READ_ONCE(slot->id) != id || answer->count > ARRAY_SIZE(answer->places))
		answer->count = 0;
	return true;
}

/* Adds the marks that the answer names to the sure tree. False if one of those is missing. */
static bool make_sure(struct pl_signatures *set, const struct pl_signature *draft,
		      const struct pl_launch_answer *answer)
{
	pl_autofree uint64_t *words = calloc(draft->stack.count, sizeof(*words));
	struct pl_stack_view stack = draft->stack;
	size_t kept = 0;

	if (!words)
		return true;
	for (const struct mark *mark = draft->marks; mark < draft->marks + draft->count; mark++) {
		bool is_named = kept < answer->count && mark->place == answer->places[kept];

		if (is_named || !answer->count)
			words[mark->place] = mark->word;
		kept += is_named;
	}
	if (kept < answer->count)
		return false;
	if (set->sure.size > MOST_BYTES)
		clear(&set->sure);
	stack.words = words;
	insert(&set->sure, NULL, &stack, draft->id);
	return true;
}

static void clear_drafts(struct pl_signatures *set)
{
	clear(&set->drafts);
	set->nr_answered = 0;
}

/* The drafts lie in the order in which they were sent. Gives whether any had an answer. */
static bool take_answers(struct pl_signatures *set, const struct pl_launch_stacks *shared)
{
	static struct pl_launch_answer answer;
	size_t before = set->nr_answered;
	bool is_whole = true;

	for (; set->nr_answered < set->drafts.links.count; set->nr_answered++) {
		const struct pl_signature *draft =
			set->drafts.links.items[set->nr_answered].signature;

		if (!read_answer(shared, draft->id, &answer))
			break;
		is_whole &= make_sure(set, draft, &answer);
	}
	if (set->nr_answered == before)
		return false;
	set->has_missed_code |= !is_whole;
	if (!is_whole || set->nr_answered == set->drafts.links.count)
		clear_drafts(set);
	return true;
}

uint32_t pl_signatures_find(struct pl_signatures *set, const struct pl_launch_stacks *shared,
			    const struct pl_stack_view *stack)
{
	struct pl_signature_key key;
	uint32_t id = search(&set->sure, stack, &key);

	if (!id && take_answers(set, shared))
		id = search(&set->sure, stack, &key);
	return id ?: search(&set->drafts, stack, &key);
}

void pl_signatures_add(struct pl_signatures *set, const struct pl_code_ranges *code,
		       const struct pl_stack_view *stack, uint32_t id)
{
	if (set->drafts.size > MOST_BYTES)
		clear_drafts(set);
	insert(&set->drafts, code, stack, id);
}

void pl_signatures_clear(struct pl_signatures *set)
{
	clear(&set->sure);
	clear_drafts(set);
}
