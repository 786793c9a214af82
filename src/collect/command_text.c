#include "collect/command_text.h"

#include <string.h>

#include "base/memstream.h"
#include "base/names.h"
#include "profile/secrets.h"

#define OMISSION "..."
#define MOST_BYTES 2000
#define LONGEST_WORD 900

static bool needs_quotes(const char *word)
{
	if (!*word || strpbrk(word, " \t\n\"'\\$`&|;<>(){}[]?!#~"))
		return true;
	for (; (word = strchr(word, '*')); word += strlen(PL_MASK))
		if (!pl_starts_with(word, PL_MASK))
			return true;
	return false;
}

static void put_quoted(FILE *out, const char *word)
{
	if (!needs_quotes(word)) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	}
	fputc('\'', out);
}

char *pl_command_text(const struct pl_collect_options *options)
{
	char *const *command = options->command;
	pl_cleanup(pl_strings_free) pl_strings masked = { 0 };
	pl_autofree char *text = NULL;
	bool is_whole = true;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t i = 0; i < options->pids.count; i++)
		fprintf(out, "%s%d", i ? "," : "process ", options->pids.items[i]);
	if (options->cpus.count) {
		pl_autofree char *cpus = pl_cpu_list_text(&options->cpus);

		is_whole = cpus;
		fprintf(out, "CPU%s %s%s", options->cpus.count > 1 ? "s" : "", cpus ?: "",
			command ? ", during " : "");
	}
	if (!options->pids.count && command)
		is_whole &= pl_mask_words(command, &masked) == 0;
	pl_vec_for_each(word, &masked) {
		fputs(word == masked.items ? "" : " ", out);
		put_quoted(out, *word);
	}
	return pl_close_memstream(out, &text) == 0 && is_whole ? pl_steal(&text) : NULL;
}

static char *start_of_character(char *at, const char *text)
{
	while (at > text && (*at & 0xc0) == 0x80)
		at--;
	return at;
}

static void cut_middle(char *word)
{
	size_t length = strlen(word);

	if (length <= LONGEST_WORD)
		return;

	char *gap = start_of_character(word + LONGEST_WORD / 2 - sizeof(OMISSION), word);
	const char *tail =
		start_of_character(word + length - LONGEST_WORD / 2, gap + strlen(OMISSION));

	memmove(mempcpy(gap, OMISSION, strlen(OMISSION)), tail, strlen(tail) + 1);
}

/*
 * Words that are alike make a family: all -I options, all values of -isystem, or all plain files.
 * A long family loses its middle first, so a source file among a thousand options stays.
 */
struct member {
	size_t index; /* The word's place in the command. */
	uint32_t family;
	size_t depth; /* How many of the family are between it and the nearer end. */
};

static uint32_t find_family(struct pl_names *families, const char *previous, const char *word)
{
	if (*word == '-')
		return pl_names_add(families, word,
				    word[1] == '-' ? strcspn(word, "=") : strnlen(word, 2));
	/* The terminator sets the values of an option apart from the option. */
	return pl_names_add(families, previous, *previous == '-' ? strlen(previous) + 1 : 0);
}

static int compare_depths(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return pl_compare(a->depth, b->depth) ?: pl_compare(a->index, b->index);
}

/* Sets `kept` for the words after the first that fit. */
static int choose_words(const pl_strings *words, bool *kept)
{
	pl_cleanup(pl_names_free) struct pl_names families = { 0 };
	pl_autofree size_t *sizes = calloc(words->count + 1, sizeof(*sizes));
	pl_autovec PL_VEC(struct member) members = { 0 };
	size_t room = MOST_BYTES;

	if (!sizes)
		return -ENOMEM;
	for (size_t i = 1; i < words->count; i++) {
		uint32_t family = find_family(&families, words->items[i - 1], words->items[i]);

		if (!family)
			return -ENOMEM;
		PL_TRY(pl_vec_push(&members, (struct member){ i, family, sizes[family]++ }));
	}
	pl_vec_for_each(member, &members)
		member->depth = pl_min(member->depth, sizes[member->family] - 1 - member->depth);
	pl_vec_sort(&members, compare_depths);
	pl_vec_for_each(member, &members) {
		size_t size = strlen(words->items[member->index]) + 1;

		kept[member->index] = size <= room;
		room -= size <= room ? size : 0;
	}
	return 0;
}

char *pl_arguments_text(char *const *words, bool has_more)
{
	pl_cleanup(pl_strings_free) pl_strings masked = { 0 };
	pl_autofree char *text = NULL;
	size_t size;

	/* Masking comes first, since a cut could part a secret from its name. */
	if (pl_mask_words(words, &masked) != 0)
		return NULL;
	pl_vec_for_each(word, &masked)
		cut_middle(*word);

	pl_autofree bool *kept = calloc(masked.count + 1, sizeof(*kept));
	FILE *out = kept && choose_words(&masked, kept) == 0 ? open_memstream(&text, &size) : NULL;

	if (!out)
		return NULL;
	for (size_t i = 1; i < masked.count + has_more; i++) {
		if (i > 1 && (kept[i] || kept[i - 1]))
			fputc(' ', out);
		if (kept[i])
			put_quoted(out, masked.items[i]);
		else if (i == 1 || kept[i - 1])
			fputs(OMISSION, out);
	}
	return pl_close_memstream(out, &text) == 0 ? pl_steal(&text) : NULL;
}
