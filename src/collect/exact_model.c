#include "collect/exact_model.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/spelling.h"

/* Profiles are compared by this name, so it has to change whenever the tool's predictor does. */
#define PREDICTOR "gselect-16K"

#define HOST_CACHES "/sys/devices/system/cpu/cpu0/cache"
#define MOST_WAYS 64
#define MOST_BYTES (1ULL << 30)

static const char *const names[PL_NR_CACHES] = {
	[PL_CACHE_L1I] = "L1I",
	[PL_CACHE_L1D] = "L1D",
	[PL_CACHE_L2] = "L2",
	[PL_CACHE_L3] = "L3",
};

/* A geometry as people give it, and unchecked. What the host does not tell is 0. */
struct wish {
	uint64_t line_size;
	struct {
		uint64_t bytes, ways;
	} caches[PL_NR_CACHES];
};

struct size_text {
	char text[24];
};

static struct size_text spell_size(uint64_t bytes)
{
	static const char *const units[] = { "", "K", "M", "G" };
	struct size_text size;
	size_t step = 0;

	for (; bytes && bytes % 1024 == 0 && step + 1 < ARRAY_SIZE(units); step++)
		bytes /= 1024;
	snprintf(size.text, sizeof(size.text), "%" PRIu64 "%s", bytes, units[step]);
	return size;
}

static struct wish wish_for(const struct pl_cache_geometry *geometry)
{
	struct wish wish = { geometry->line_size };

	for (size_t i = 0; i < PL_NR_CACHES; i++) {
		wish.caches[i].ways = geometry->caches[i].ways;
		wish.caches[i].bytes =
			wish.caches[i].ways * geometry->caches[i].sets * geometry->line_size;
	}
	return wish;
}

static uint64_t host_number(int index, const char *file)
{
	char path[128];
	long value;

	snprintf(path, sizeof(path), HOST_CACHES "/index%d/%s", index, file);
	return pl_read_number(path, &value) && value > 0 ? (uint64_t)value : 0;
}

static bool host_has_only_code_in(int index)
{
	char path[128], type[32];

	snprintf(path, sizeof(path), HOST_CACHES "/index%d/type", index);
	return pl_read_text(path, type, sizeof(type)) > 0 && strcmp(type, "Instruction") == 0;
}

static struct wish wish_of_host(void)
{
	struct wish wish = { 0 };
	uint64_t level;

	for (int index = 0; (level = host_number(index, "level")); index++) {
		bool of_code = host_has_only_code_in(index);
		uint64_t cache = of_code ? PL_CACHE_L1I : PL_CACHE_L1D + level - 1;

		if (level > PL_NR_CACHE_LEVELS || (of_code && level > 1))
			continue;
		wish.caches[cache].bytes = host_number(index, "size") * 1024;
		wish.caches[cache].ways = host_number(index, "ways_of_associativity");
		if (cache == PL_CACHE_L1D)
			wish.line_size = host_number(index, "coherency_line_size");
	}
	return wish;
}

/* Takes a whole number of bytes from 1 on, such as 64, 48K, 32 KiB or 1.25MB. */
static bool parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "kmgt";
	size_t digits = strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end);

	if (!digits || end != text + digits)
		return false;
	end += strspn(end, PL_BLANKS);

	const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;

	if (unit) {
		number *= (double)(1ULL << 10 * (unit - units + 1));
		end += pl_same_name(end + 1, "ib") ? 2 : 1;
	}
	*bytes = number < 0x1p63 ? (uint64_t)number : 0;
	return (!*end || pl_same_name(end, "b")) && *bytes && (double)*bytes == number;
}

static bool parse_ways(const char *text, uint64_t *ways)
{
	*ways = strtoull(text, NULL, 10);
	return *ways && !text[strspn(text, "0123456789")];
}

static int take_cache(const char *name, char *value, struct wish *wish)
{
	size_t i = 0;

	while (i < PL_NR_CACHES && !pl_same_name(pl_same_name(name, "LLC") ? "L3" : name, names[i]))
		i++;
	if (i == PL_NR_CACHES)
		return pl_fail(EINVAL,
			       "--caches has no part '%s'; it has L1I, L1D, L2, L3 and line", name);

	const char *size = pl_trim(strsep(&value, "/"));

	if (!parse_size(size, &wish->caches[i].bytes))
		return pl_fail(EINVAL, "--caches: %s takes a size such as 48K or 2M, not '%s'",
			       names[i], size);
	if (value && !parse_ways(pl_trim(value), &wish->caches[i].ways))
		return pl_fail(EINVAL, "--caches: %s takes a number of ways after '/', not '%s'",
			       names[i], pl_trim(value));
	return 0;
}

static int take_part(char *part, bool is_first, struct wish *wish)
{
	const char *name = pl_trim(strsep(&part, "="));
	bool is_host = pl_same_name(name, "host");

	if (!part && is_first && (is_host || pl_same_name(name, "default"))) {
		*wish = is_host ? wish_of_host() : *wish;
		return 0;
	}
	if (!part)
		return pl_fail(
			EINVAL,
			"--caches takes default or host first, and parts such as L1D=48K/12,L2=2M/16,line=64; '%s' does not fit",
			name);
	if (!pl_same_name(name, "line"))
		return take_cache(name, part, wish);
	if (!parse_size(pl_trim(part), &wish->line_size))
		return pl_fail(EINVAL, "--caches: line takes a number of bytes, not '%s'",
			       pl_trim(part));
	return 0;
}

static bool is_power_of_two(uint64_t number)
{
	return number && !(number & (number - 1));
}

static int fail_untold(const char *part, const char *example)
{
	return pl_fail(ENOENT,
		       "--caches host: " HOST_CACHES
		       " does not give this machine's %s; add it, as in 'host,%s=%s'",
		       part, part, example);
}

static int shape_cache(const struct wish *wish, enum pl_cache cache, struct pl_cache_shape *shape)
{
	static const char *const examples[PL_NR_CACHES] = { "32K/8", "32K/8", "1M/16", "8M/16" };
	uint64_t bytes = wish->caches[cache].bytes, ways = wish->caches[cache].ways;
	const char *name = names[cache];

	if (!bytes || !ways)
		return fail_untold(name, examples[cache]);
	if (ways > MOST_WAYS)
		return pl_fail(EINVAL, "--caches: %s has %" PRIu64 " ways, and the most is %d",
			       name, ways, MOST_WAYS);
	if (bytes > MOST_BYTES)
		return pl_fail(EINVAL, "--caches: %s has %s, and the most is %s", name,
			       spell_size(bytes).text, spell_size(MOST_BYTES).text);
	if (bytes % (ways * wish->line_size))
		return pl_fail(
			EINVAL,
			"--caches: the %s of %s are no whole number of sets, each with %" PRIu64
			" ways of %" PRIu64 " bytes; give other ways, as in %s=SIZE/WAYS",
			spell_size(bytes).text, name, ways, wish->line_size, name);
	*shape = (struct pl_cache_shape){ (uint32_t)(bytes / ways / wish->line_size),
					  (uint32_t)ways };
	if (cache < PL_CACHE_L2 && (shape->sets < 2 || !is_power_of_two(shape->sets)))
		return pl_fail(
			EINVAL,
			"--caches: at the first level, the number of sets is a power of two from 2 on, but %s=%s/%" PRIu64
			" with lines of %" PRIu64 " bytes has %" PRIu32,
			name, spell_size(bytes).text, ways, wish->line_size, shape->sets);
	return 0;
}

int pl_caches_parse(const char *text, struct pl_cache_geometry *geometry)
{
	pl_autofree char *copy = strdup(text);
	struct wish wish = wish_for(&PL_DEFAULT_CACHES);
	size_t nr_parts = 0;

	if (!copy)
		return pl_fail_memory();
	for (char *rest = copy, *part; (part = strsep(&rest, ","));)
		if (*pl_trim(part))
			PL_TRY(take_part(part, nr_parts++ == 0, &wish));
	if (!nr_parts)
		return pl_fail(
			EINVAL,
			"--caches is empty; it takes default, host, or parts such as L2=2M/16");
	if (!wish.line_size)
		return fail_untold("line", "64");
	if (wish.line_size < 32 || wish.line_size > 512 || !is_power_of_two(wish.line_size))
		return pl_fail(EINVAL,
			       "--caches: a line has 32, 64, 128, 256 or 512 bytes, not %" PRIu64,
			       wish.line_size);
	geometry->line_size = (uint32_t)wish.line_size;
	for (enum pl_cache cache = 0; cache < PL_NR_CACHES; cache++)
		PL_TRY(shape_cache(&wish, cache, &geometry->caches[cache]));
	if (wish.caches[PL_CACHE_L3].bytes < wish.caches[PL_CACHE_L2].bytes)
		return pl_fail(EINVAL, "--caches: L3 includes L2, but has %s for L2's %s",
			       spell_size(wish.caches[PL_CACHE_L3].bytes).text,
			       spell_size(wish.caches[PL_CACHE_L2].bytes).text);
	return 0;
}

struct pl_model_text pl_model_describe(const struct pl_cache_geometry *geometry)
{
	struct wish wish = wish_for(geometry);
	struct pl_model_text model;
	size_t length = 0;

	for (size_t i = 0; i < PL_NR_CACHES; i++)
		length += (size_t)snprintf(
			model.text + length, sizeof(model.text) - length, "%s=%s/%" PRIu64 ",",
			names[i], spell_size(wish.caches[i].bytes).text, wish.caches[i].ways);
	snprintf(model.text + length, sizeof(model.text) - length,
		 "line=%" PRIu64 " predictor=" PREDICTOR, wish.line_size);
	return model;
}
