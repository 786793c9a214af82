#include "collect/command_text.h"

#include <ctype.h>
#include <string.h>

#include "base/memstream.h"

#define MASK "***"
#define BLANKS " \t\n"

static const char *end_of_name(const char *text)
{
	while (isalnum((unsigned char)*text) || (*text && strchr("-_.", *text)))
		text++;
	return text;
}

/* Whether a name ends like that of a secret. "--max-tokens" and "--key-file" do not. */
static bool names_secret(const char *name, const char *end)
{
	static const struct {
		const char *text;
		bool is_word; /* It counts only as a word of its own, unlike in "monkey". */
	} endings[] = { { "token" },	 { "password" },    { "passwd" },     { "passphrase" },
			{ "secret" },	 { "credentials" }, { "credential" }, { "apikey" },
			{ "accesskey" }, { "secretkey" },   { "privatekey" }, { "authorization" },
			{ "_pass" },	 { "_pwd" },	    { "key", true },  { "auth", true } };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		size_t length = strlen(endings[i].text);

		if (length > (size_t)(end - name))
			continue;

		const char *at = end - length;

		if (strncasecmp(at, endings[i].text, length) == 0 &&
		    (!endings[i].is_word || at == name || !isalpha((unsigned char)at[-1]) ||
		     (isupper((unsigned char)*at) && islower((unsigned char)at[-1]))))
			return true;
	}
	return false;
}

/* Gives where the value after a secret's name starts, or NULL if none follows. */
static const char *find_value(const char *name, const char *end)
{
	const char *at = end + (*end == '"' || *end == '\'');

	if (*at == '=')
		return at + 1;
	if (*at == ':')
		return at + 1 + strspn(at + 1, BLANKS);
	at = end + strspn(end, BLANKS);
	return *name == '-' && at > end && *at != '-' ? at : NULL;
}

/* It moves `*value` past an opening quote. */
static const char *find_end_of_value(const char **value)
{
	const char *at = *value;

	if (*at == '"' || *at == '\'')
		return strchrnul(++*value, *at);
	/* In an HTTP header, the kind of the credentials comes first. */
	if (strncasecmp(at, "Bearer ", 7) == 0 || strncasecmp(at, "Basic ", 6) == 0 ||
	    strncasecmp(at, "Token ", 6) == 0)
		at = strchr(at, ' ') + 1;
	return at + strcspn(at, BLANKS "&;|\"'");
}

/* For the text after "://": gives the password in "USER:PASSWORD@HOST", or NULL. */
static const char *find_url_password(const char *user, const char **end)
{
	const char *at_sign = memrchr(user, '@', strcspn(user, BLANKS "/"));
	const char *colon = at_sign ? memchr(user, ':', (size_t)(at_sign - user)) : NULL;

	*end = at_sign;
	return colon ? colon + 1 : NULL;
}

/* Copies an argument, which may be a whole script, without the secrets in it. */
static void put_masked(FILE *out, const char *argument)
{
	for (const char *at = argument, *end; *at; at = end) {
		const char *value = NULL, *value_end = NULL;

		end = end_of_name(at);
		if (end == at)
			end++;
		else if (strncmp(end, "://", 3) == 0)
			value = find_url_password(end + 3, &value_end);
		else if (names_secret(at, end) && (value = find_value(at, end)))
			value_end = find_end_of_value(&value);
		if (value && value < value_end) {
			fprintf(out, "%.*s" MASK, (int)(value - at), at);
			end = value_end;
		} else {
			fwrite(at, 1, (size_t)(end - at), out);
		}
	}
}

static void put_quoted(FILE *out, const char *text, bool needs_quotes)
{
	if (!needs_quotes) {
		fputs(text, out);
		return;
	}
	fputc('\'', out);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc(*text, out);
	}
	fputc('\'', out);
}

static int put_argument(FILE *out, const char *previous, const char *argument)
{
	const char *name_end = end_of_name(argument);
	pl_autofree char *masked = NULL;
	size_t size;

	if (*previous == '-' && *argument != '-' && !*end_of_name(previous) &&
	    names_secret(previous, end_of_name(previous)))
		return fputs(MASK, out);
	/* As an argument of env(1), all the rest is the value. In a script it is only one word. */
	if (*name_end == '=' && name_end[1] && strcmp(previous, "-c") != 0 &&
	    names_secret(argument, name_end))
		return fprintf(out, "%.*s=" MASK, (int)(name_end - argument), argument);

	FILE *copy = open_memstream(&masked, &size);

	if (!copy)
		return -ENOMEM;
	put_masked(copy, argument);
	PL_TRY(pl_close_memstream(copy, &masked));
	put_quoted(out, masked, !*argument || strpbrk(argument, " \t\n\"'\\$`&|;<>(){}[]*?!#~"));
	return 0;
}

char *pl_command_text(const struct pl_collect_options *options)
{
	char *const *command = options->command;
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
	for (size_t i = 0; !options->pids.count && command && command[i]; i++) {
		if (i)
			fputc(' ', out);
		is_whole &= put_argument(out, i ? command[i - 1] : "", command[i]) >= 0;
	}
	return pl_close_memstream(out, &text) == 0 && is_whole ? pl_steal(&text) : NULL;
}
