/*
 * The rules only mark bytes as hidden, so all else stays as it was typed. A word may be a whole
 * script: it is then split as a shell would, and the marks of its words are carried back.
 */
#include "profile/secrets.h"

#include <ctype.h>

#include "base/error.h"
#include "profile/secret_names.h"

#define BLANKS " \t\n"
#define COMMAND_ENDS ";|&\n()`"
#define PEM_KEY "PRIVATE KEY-----"
#define DEEPEST_SCRIPT 4
#define SHORTEST_URL_TOKEN 20

struct word {
	const char *text;
	size_t length;
	bool *hidden; /* One for each byte. */
};

/* What the earlier words of a command say about the next. */
struct context {
	const char *previous;
	bool follows_set; /* The previous word came after "set", as in "npm config set NAME VALUE".
			   */
	const struct pl_secret_option *option;
	bool awaits_value; /* The previous word was that option. */
	int depth;
};

static void hide(const struct word *word, const char *from, const char *to)
{
	memset(word->hidden + (from - word->text), true, (size_t)(to - from));
}

static void hide_rest(const struct word *word, const char *from)
{
	hide(word, from, word->text + word->length);
}

static const char *end_of_name(const char *text)
{
	while (isalnum((unsigned char)*text) || *text == '-' || *text == '_' || *text == '.')
		text++;
	return text;
}

static bool is_named(const char *name, const char *end, const char *wanted)
{
	return (size_t)(end - name) == strlen(wanted) &&
	       strncasecmp(name, wanted, strlen(wanted)) == 0;
}

/* The shell's PWD is a folder, and a connection string's is a password. */
static bool is_secret(const char *name, const char *end, const char *value, const char *value_end)
{
	enum pl_secrecy secrecy = pl_judge_name(name, (size_t)(end - name));

	return secrecy && !pl_is_harmless(secrecy, value, (size_t)(value_end - value)) &&
	       !(*value == '/' && is_named(name, end, "pwd"));
}

/* The length of the quote at the start of a text, which JSON inside JSON has escaped. */
static size_t quote_length(const char *text)
{
	size_t escapes = *text == '\\';

	return text[escapes] == '"' || text[escapes] == '\'' ? escapes + 1 : 0;
}

/* Gives where the value after a name starts, or NULL if none follows. */
static const char *find_value(const char *name, const char *end, enum pl_secrecy secrecy)
{
	const char *at = end + quote_length(end);

	at += strspn(at, " ");
	if ((*at != '=' && *at != ':') || at[1] == *at)
		return NULL;

	size_t blanks = strspn(at + 1, " ");

	/* In a script, "TOKEN= make" sets an empty variable. */
	if (*at == '=')
		return at == end ? at + 1 : at + 1 + blanks;
	/* "auth:8080" is a host, and "pass:WORD" is how OpenSSL takes a password. */
	if (at == end && !blanks && secrecy != PL_SECRET && !is_named(name, end, "pass"))
		return NULL;
	return at + 1 + blanks;
}

/* It moves `*value` past an opening quote. */
static const char *find_end_of_value(const char **value, bool fills_line)
{
	const char *at = *value;
	size_t quote = quote_length(at);

	if (!quote)
		return at + strcspn(at, fills_line ? "\n\"'\\" : BLANKS "&;|\"'\\");
	for (*value += quote, at = *value; *at && strncmp(at, *value - quote, quote) != 0; at++)
		at += *at == '\\' && at[1];
	return at;
}

/* For NAME=VALUE and NAME: VALUE. Gives where to go on. */
static const char *mark_value(const struct word *word, const char *name, const char *end)
{
	enum pl_secrecy secrecy = pl_judge_name(name, (size_t)(end - name));
	bool is_signature =
		name > word->text && strchr("?&", name[-1]) && is_named(name, end, "sig");
	const char *value = secrecy || is_signature ? find_value(name, end, secrecy) : NULL;

	if (!value)
		return end;

	/* The value of an HTTP header has blanks, as in "Bearer TOKEN". */
	bool is_header =
		*end == ':' && secrecy == PL_SECRET && (name == word->text || end[1] == ' ');
	const char *value_end = find_end_of_value(&value, is_header);

	if (!is_signature && !is_secret(name, end, value, value_end))
		return end;
	hide(word, value, value_end);
	return value_end;
}

/* For the text after "://": hides the password of "USER:PASSWORD@HOST", or a token as the user. */
static void mark_url(const struct word *word, const char *user)
{
	const char *at_sign = memrchr(user, '@', strcspn(user, BLANKS "/\""));
	const char *colon = at_sign ? memchr(user, ':', (size_t)(at_sign - user)) : NULL;
	const char *user_end = colon ?: at_sign;

	if (colon)
		hide(word, colon + 1, at_sign);
	if (at_sign && user_end - user >= SHORTEST_URL_TOKEN && !memchr(user, '.', user_end - user))
		hide(word, user, user_end);
}

/* The same with no scheme. "IMAGE:TAG@sha256:DIGEST" and "npm:NAME@VERSION" only look like it. */
static void mark_login(const struct word *word, const char *user)
{
	const char *colon = end_of_name(user);

	if (*colon == ':' && colon > user && !is_named(user, colon, "npm") &&
	    !is_named(user, colon, "mailto") && !strstr(colon, "@sha256:"))
		mark_url(word, user);
}

/* The rules that hold anywhere in a word, be it JSON, a URL or a program's text. */
static void mark_inside(const struct word *word)
{
	for (const char *key = word->text, *end; (key = strstr(key, PEM_KEY)); key = end) {
		key += strlen(PEM_KEY);
		end = key + strcspn(key, "\"'");
		hide(word, key, end);
	}
	for (const char *at = word->text, *end; *at; at = end) {
		end = end_of_name(at);

		size_t prefix = pl_match_key_shape(at, (size_t)(end - at));

		if (prefix)
			hide(word, at + prefix, end);
		if (end == at)
			end++;
		else if (pl_starts_with(end, "://"))
			mark_url(word, end + strlen("://"));
		else
			end = mark_value(word, at, end);
	}
}

static void mark_option_value(const struct word *word, const char *value,
			      const struct pl_secret_option *option)
{
	const char *split = option->after_user ? strchr(value, option->after_user) : NULL;

	/* With no password after it, the user's name is a token. */
	if (split && split[1])
		hide_rest(word, split + 1);
	else if (split || !option->after_user)
		hide_rest(word, value);
}

/* Gives what follows the option in its word, or NULL if the word is not that option. */
static const char *skip_option(const char *text, const struct pl_secret_option *option)
{
	const char *end = end_of_name(text);

	if (option->after_user &&
	    (is_named(text, end, "--user") || is_named(text, end, "--proxy-user")))
		return end + (*end == '=');
	if (*text != '-')
		return NULL;
	text += 1 + strspn(text + 1, option->switches);
	return *text && strchr(option->letters, *text) ? text + 1 : NULL;
}

static void mark_by_program(const struct word *word, struct context *context)
{
	const struct pl_secret_option *option = context->option;
	const char *value = !option		  ? NULL :
			    context->awaits_value ? word->text :
						    skip_option(word->text, option);

	context->awaits_value = value && !*value && !context->awaits_value && !option->is_attached;
	if (value) {
		mark_option_value(word, value, option);
		return;
	}
	if (option && option->runs_command && *word->text != '-')
		option = NULL;
	context->option = pl_find_secret_option(word->text) ?: option;
}

/* "-c", or "-lc" and the like. */
static bool takes_script(const char *option)
{
	return *option == '-' && strcmp(option + 1 + strspn(option + 1, "eilux"), "c") == 0;
}

/* The rules by which all of a word is a value, whatever blanks and quotes it has. */
static void mark_whole(const struct word *word, const struct context *context)
{
	const char *name = context->previous, *end = end_of_name(name);
	const char *text = word->text, *text_end = text + word->length;
	/* A compiler's -DUSE_TOKEN takes no value. */
	bool is_name = (*name == '-' && !strchr("DILUW", name[1])) || context->follows_set ||
		       strcmp(name, "Bearer") == 0;

	if (is_name && !*end && !pl_starts_with(text, "--") &&
	    !(*text == '-' && word->length <= 2) && is_secret(name, end, text, text_end))
		hide_rest(word, text);
	if (takes_script(name) && strpbrk(text, BLANKS))
		return;
	end = end_of_name(text);
	if (*end == '=' && is_secret(text, end, end + 1, text_end))
		hide_rest(word, end + 1);
	mark_login(word, *end == '=' ? end + 1 : text);
}

static int mark_script(const struct word *script, int depth);

static int mark_word(const struct word *word, struct context *context)
{
	mark_whole(word, context);
	mark_by_program(word, context);
	mark_inside(word);
	context->follows_set = strcmp(context->previous, "set") == 0;
	context->previous = word->text;
	if (context->depth == DEEPEST_SCRIPT || !strpbrk(word->text, BLANKS))
		return 0;
	return mark_script(word, context->depth + 1);
}

/* Copies a script's word without its quotes, and notes each byte's place. Gives the word's end. */
static const char *unquote(const char *at, char *text, const char **places)
{
	for (char quote = 0; *at && (quote || !strchr(BLANKS COMMAND_ENDS, *at)); at++) {
		if (quote ? *at == quote : *at == '"' || *at == '\'') {
			quote = (char)(quote ? 0 : *at);
			continue;
		}
		at += *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1])));
		*places++ = at;
		*text++ = *at;
	}
	*text = '\0';
	return at;
}

static int mark_script(const struct word *script, int depth)
{
	pl_autofree char *texts = calloc(script->length + 1, 1);
	pl_autofree const char **places = calloc(script->length + 1, sizeof(*places));
	pl_autofree bool *hidden = malloc(script->length + 1);
	struct context context = { "", .depth = depth };
	char *text = texts;

	if (!texts || !places || !hidden)
		return pl_fail_memory();
	for (const char *at = script->text; *at;) {
		if (pl_starts_with(at, "\\\n")) {
			at += 2;
		} else if (strchr(COMMAND_ENDS, *at)) {
			context = (struct context){ "", .depth = depth };
			at++;
		} else if (strchr(BLANKS, *at)) {
			at++;
		} else {
			at = unquote(at, text, places);

			struct word word = { text, strlen(text), hidden };

			memset(hidden, false, word.length);
			PL_TRY(mark_word(&word, &context));
			/* The quotes and escapes between two hidden bytes go with them. */
			for (size_t i = 0; i < word.length; i++)
				if (hidden[i])
					hide(script, places[i - (i && hidden[i - 1])],
					     places[i] + 1);
			text += word.length + 1;
		}
	}
	return 0;
}

/* Each run of hidden bytes becomes one mask. */
static char *copy_masked(const struct word *word)
{
	char *copy = malloc(word->length * strlen(PL_MASK) + 1), *at = copy;

	if (!copy)
		return NULL;
	for (size_t i = 0; i < word->length; i++) {
		if (!word->hidden[i])
			*at++ = word->text[i];
		else if (!i || !word->hidden[i - 1])
			at = stpcpy(at, PL_MASK);
	}
	*at = '\0';
	return copy;
}

int pl_mask_words(char *const *words, pl_strings *masked)
{
	for (struct context context = { "" }; *words; words++) {
		pl_autofree bool *hidden = calloc(strlen(*words) + 1, sizeof(*hidden));
		struct word word = { *words, strlen(*words), hidden };

		if (!hidden)
			return pl_fail_memory();
		PL_TRY(mark_word(&word, &context));
		PL_TRY(pl_strings_add(masked, copy_masked(&word)));
	}
	return 0;
}

char *pl_mask_line(const char *line)
{
	pl_autofree bool *hidden = calloc(strlen(line) + 1, sizeof(*hidden));
	struct word word = { line, strlen(line), hidden };

	return hidden && mark_script(&word, 0) == 0 ? copy_masked(&word) : NULL;
}
