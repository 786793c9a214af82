#include "profile/secret_names.h"

#include <ctype.h>

#define SHORTEST_RANDOM_RUN 16

static bool ends_with(const char *text, size_t length, const char *ending)
{
	size_t size = strlen(ending);

	return size <= length && strncasecmp(text + length - size, ending, size) == 0;
}

/* "api_key" and "apiKey" end with the word "key", and "monkey" does not. */
static bool ends_with_word(const char *text, size_t length, const char *word)
{
	if (!ends_with(text, length, word))
		return false;

	const unsigned char *at = (const unsigned char *)text + length - strlen(word);

	return length == strlen(word) || !isalpha(at[-1]) || (isupper(*at) && islower(at[-1]));
}

static bool ends_with_any(const char *text, size_t length, const char *const *words)
{
	while (length && strchr("-_.", text[length - 1]))
		length--;
	for (; *words; words++)
		if (ends_with_word(text, length, *words))
			return true;
	return false;
}

enum pl_secrecy pl_judge_name(const char *name, size_t length)
{
	static const char *const endings[] = {
		"token",     "password",   "passwd",	"passphrase", "secret",	       "credential",
		"apikey",    "accesskey",  "secretkey", "privatekey", "credentials",   "accountkey",
		"authkey",   "storepass",  "keypass",	"sshpass",    "authorization", "bearer",
		"_key_base", "-signature", "cookie",
	};
	static const char *const words[] = { "key", "auth", "pass", "pwd", "pw" };
	/* What comes in front in "--no-password", "--sort-key" or a tokenizer's "--eos-token". */
	static const char *const everyday[] = { "no",	   "ask",    "sort",  "cache", "primary",
						"foreign", "public", "group", "join",  "partition",
						"bos",	   "eos",    "pad",   "unk",   "sep",
						"cls",	   "mask",   "stop",  "max",   "per",
						NULL };
	static const char *const of_access[] = { "api", "access", "secret", "private", NULL };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (ends_with(name, length, endings[i]))
			return ends_with_any(name, length - strlen(endings[i]), everyday) ?
				       PL_NO_SECRET :
				       PL_SECRET;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!ends_with_word(name, length, words[i]))
			continue;
		length -= strlen(words[i]);
		return ends_with_any(name, length, everyday)  ? PL_NO_SECRET :
		       ends_with_any(name, length, of_access) ? PL_SECRET :
								PL_MAYBE_SECRET;
	}
	return PL_NO_SECRET;
}

/* A small number, or a key of sort(1) such as "2,2nr". */
static bool is_field(const char *value, size_t length)
{
	size_t digits = strspn(value, "0123456789");

	return digits && digits <= 2 && length <= 8 &&
	       strspn(value, "0123456789.,bdfghnrV") >= length;
}

bool pl_is_harmless(enum pl_secrecy secrecy, const char *value, size_t length)
{
	static const char *const switches[] = { "0",   "1",   "true", "false", "on",
						"off", "yes", "no",   "none",  "null" };
	static const char *const files[] = { ".pem",  ".key", ".pub", ".crt",
					     ".json", ".c",   ".cpp", ".py" };

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (length == strlen(switches[i]) && ends_with(value, length, switches[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (ends_with(value, length, files[i]))
			return true;
	return secrecy == PL_MAYBE_SECRET && is_field(value, length);
}

/* A name such as "sk-learn-examples" has no long run of letters and digits. */
static bool looks_random(const char *text, size_t length)
{
	for (size_t i = 0, run = 0; i < length; i++) {
		run = isalnum((unsigned char)text[i]) ? run + 1 : 0;
		if (run == SHORTEST_RANDOM_RUN)
			return true;
	}
	return false;
}

size_t pl_match_key_shape(const char *text, size_t length)
{
	static const char *const prefixes[] = {
		"AKIA",	 "ASIA",	"AIza",	  "ghp_",  "gho_",   "ghu_",	 "ghs_",
		"ghr_",	 "github_pat_", "glpat-", "hf_",   "sk-",    "sk_live_", "sk_test_",
		"xoxb-", "xoxp-",	"npm_",	  "pypi-", "nvapi-", "eyJ", /* JSON in base64, as a
									       JWT starts */
	};

	for (size_t i = 0; length > SHORTEST_RANDOM_RUN && i < ARRAY_SIZE(prefixes); i++) {
		size_t size = strlen(prefixes[i]);

		if (pl_starts_with(text, prefixes[i]) && looks_random(text + size, length - size))
			return size;
	}
	return 0;
}

const struct pl_secret_option *pl_find_secret_option(const char *word)
{
	static const struct pl_secret_option options[] = {
		{ " mysql mysqldump mysqladmin mysqlimport mysqlslap mariadb mariadb-dump 7z 7za ",
		  "p", "", .is_attached = true },
		{ " sshpass ", "p", "v", .runs_command = true },
		{ " curl ", "uU", "fgGiIkLOsSv", .after_user = ':' },
		{ " smbclient ", "U", "", .after_user = '%' },
		/* The first is for "docker login" and its like. */
		{ " login mongo mongosh mongodump mongorestore ", "p", "" },
		{ " redis-cli redis-benchmark ", "a", "" },
		{ " ldapsearch ldapadd ldapmodify ", "w", "x" },
		{ " ipmitool sqlcmd zip unzip ", "P", "" },
	};
	const char *name = basename(word);
	size_t length = strlen(name);
	char padded[32] = " ";

	if (*word == '-' || length + sizeof("  ") > sizeof(padded))
		return NULL;
	*(char *)mempcpy(padded + 1, name, length) = ' ';
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (strstr(options[i].programs, padded))
			return &options[i];
	return NULL;
}
