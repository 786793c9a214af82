#include "views/namesakes.h"

#include "base/error.h"

#define BLANKS " \t\n"
#define OMISSION "..."

/* Words end at every blank, also within quotes, so that scripts are told apart too. */
struct word {
	const char *text;
	size_t length;
	size_t nr_processes; /* How many namesakes have it. */
	enum {
		SOURCE_FILE,
		PLAIN,
		TEMPORARY_FILE
	} kind;
	bool is_tried, is_shown;
};

typedef PL_VEC(struct word) word_list;

/* NULL if there is no memory. */
static struct pl_word_tally *find_tally(struct pl_namesakes *set, const char *name,
					const char *word, size_t length)
{
	set->key.count = 0;
	if (pl_vec_append(&set->key, name, strlen(name) + 1) != 0 ||
	    (length && pl_vec_append(&set->key, word, length) != 0))
		return NULL;

	uint32_t id = pl_names_add(&set->keys, set->key.items, set->key.count);

	if (id > set->tallies.count)
		pl_vec_push(&set->tallies, (struct pl_word_tally){ 0 });
	return id && id <= set->tallies.count ? &set->tallies.items[id - 1] : NULL;
}

static int count_word(struct pl_namesakes *set, const char *name, const char *word, size_t length)
{
	struct pl_word_tally *tally = find_tally(set, name, word, length);

	if (!tally)
		return pl_fail_memory();
	tally->nr_processes += tally->last_process != set->nr_processes;
	tally->last_process = set->nr_processes;
	return 0;
}

int pl_namesakes_add(struct pl_namesakes *set, const char *name, const char *arguments)
{
	if (!*arguments)
		return 0;
	set->nr_processes++;
	for (const char *at = arguments; *(at += strspn(at, BLANKS)); at += strcspn(at, BLANKS))
		PL_TRY(count_word(set, name, at, strcspn(at, BLANKS)));
	return count_word(set, name, "", 0);
}

/* A compiler's random file tells it apart too, but says nothing to people. */
static void classify(struct word *word)
{
	static const char *const endings[] = { ".c",   ".cc",  ".cpp", ".cxx", ".cu", ".hip", ".f",
					       ".f90", ".F90", ".rs",  ".go",  ".py", ".sh" };
	const char *dot = memrchr(word->text, '.', word->length);
	size_t length = dot ? (size_t)(word->text + word->length - dot) : 0;

	word->kind = memmem(word->text, word->length, "/tmp/cc", strlen("/tmp/cc")) ?
			     TEMPORARY_FILE :
			     PLAIN;
	for (size_t i = 0; word->kind == PLAIN && dot && i < ARRAY_SIZE(endings); i++)
		if (length == strlen(endings[i]) && pl_starts_with(dot, endings[i]))
			word->kind = SOURCE_FILE;
}

static int list_words(struct pl_namesakes *set, const char *name, const char *at, word_list *words)
{
	for (; *(at += strspn(at, BLANKS)); at += strcspn(at, BLANKS)) {
		struct word word = { at, strcspn(at, BLANKS) };
		const struct pl_word_tally *tally = find_tally(set, name, at, word.length);

		if (!tally)
			return pl_fail_memory();
		word.nr_processes = tally->nr_processes;
		classify(&word);
		PL_TRY(pl_vec_push(words, word));
	}
	return 0;
}

/* Writes the words that are shown, unless `out` is NULL. Gives their length. */
static size_t join(const word_list *words, char *out)
{
	size_t length = 0;

	pl_vec_for_each(word, words) {
		if (!word->is_shown && word > words->items && !word[-1].is_shown)
			continue;

		size_t size = word->is_shown ? word->length : strlen(OMISSION);

		if (out && length)
			out[length] = ' ';
		length += length > 0;
		if (out)
			memcpy(out + length, word->is_shown ? word->text : OMISSION, size);
		length += size;
	}
	if (out)
		out[length] = '\0';
	return length;
}

static bool show_if_room(const word_list *words, struct word *word, size_t room)
{
	word->is_shown = true;
	word->is_shown = join(words, NULL) <= room;
	return word->is_shown;
}

static bool tells_more(const struct word *a, const struct word *b)
{
	if ((a->kind == TEMPORARY_FILE) != (b->kind == TEMPORARY_FILE))
		return b->kind == TEMPORARY_FILE;
	return a->nr_processes != b->nr_processes ? a->nr_processes < b->nr_processes :
						    a->kind < b->kind;
}

/* The most telling word that is yet to be tried, of those that not all namesakes have. */
static struct word *next_word(const word_list *words, size_t nr_namesakes)
{
	struct word *best = NULL;

	pl_vec_for_each(word, words)
		if (!word->is_tried && word->nr_processes < nr_namesakes &&
		    (!best || tells_more(word, best)))
			best = word;
	if (best)
		best->is_tried = true;
	return best;
}

static bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The end of a path tells more than its start. */
static void write_end(const struct word *word, char *brief, size_t room)
{
	const char *end = word->text + word->length;
	const char *from = end - pl_min(word->length, room - strlen(OMISSION " "));
	char *at = stpcpy(brief, from == word->text ? OMISSION " " : OMISSION);

	if (from > word->text && end[-1] != '/')
		from = memchr(from, '/', (size_t)(end - from)) ?: from;
	while (is_continuation(*from))
		from++;
	*(char *)mempcpy(at, from, pl_minus((uintptr_t)end, (uintptr_t)from)) = '\0';
}

static void write_start(const char *arguments, char *brief, size_t room)
{
	size_t length = room - strlen(OMISSION);

	while (length && is_continuation(arguments[length]))
		length--;
	stpcpy(mempcpy(brief, arguments, length), OMISSION);
}

int pl_namesakes_tell_apart(struct pl_namesakes *set, const char *name, const char *arguments,
			    char *brief, size_t room)
{
	pl_autovec word_list words = { 0 };

	if (strlen(arguments) <= room) {
		stpcpy(brief, arguments);
		return 0;
	}
	PL_TRY(list_words(set, name, arguments, &words));

	const struct pl_word_tally *all = find_tally(set, name, "", 0);

	if (!all)
		return pl_fail_memory();

	struct word *best = next_word(&words, all->nr_processes);

	if (!best) {
		write_start(arguments, brief, room);
		return 0;
	}
	if (!show_if_room(&words, best, room)) {
		write_end(best, brief, room);
		return 0;
	}
	/* A source file that no namesake has says it all. */
	for (struct word *word = best;
	     word && !(best->kind == SOURCE_FILE && best->nr_processes == 1);
	     word = next_word(&words, all->nr_processes)) {
		if ((word != best && word->kind == TEMPORARY_FILE) ||
		    !show_if_room(&words, word, room))
			break;
		/* A value means little without its option. */
		if (word > words.items && *word[-1].text == '-' && *word->text != '-')
			show_if_room(&words, word - 1, room);
	}
	join(&words, brief);
	return 0;
}

void pl_namesakes_free(struct pl_namesakes *set)
{
	pl_names_free(&set->keys);
	pl_vec_free(&set->tallies);
	pl_vec_free(&set->key);
}
