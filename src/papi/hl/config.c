/* What the environment asks of PAPI_hl_*. */
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "base/file.h"
#include "base/rank.h"
#include "base/spelling.h"
#include "channel/writer.h"
#include "counters/thread.h"
#include "papi/hl/hl.h"

struct pl_hl_config pl_hl_config;

void pl_hl_warn(const char *format, ...)
{
	char text[PATH_MAX + 256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "PAPI-HL Warning: %s.\n", text);
}

/* Gives an absolute path, since the program may change its directory before it exits. */
static char *find_folder(void)
{
	const char *given = getenv("PAPI_OUTPUT_DIRECTORY") ?: "";
	pl_autofree char *here = given[0] == '/' ? NULL : getcwd(NULL, 0);
	char *folder;

	if (asprintf(&folder, "%s%s%s%spapi_hl_output", here ?: "", here ? "/" : "", given,
		     given[0] ? "/" : "") < 0)
		return NULL;
	return folder;
}

/* Puts the event after the others of its component. */
static void insert_event(struct pl_hl_config *config, struct pl_hl_event event)
{
	int component = pl_papi_component_of(event.code), at = config->first[component + 1];

	memmove(&config->events[at + 1], &config->events[at],
		(size_t)(config->nr_events++ - at) * sizeof(event));
	config->events[at] = event;
	while (++component <= PL_PAPI_NR_COMPONENTS)
		config->first[component]++;
}

/* Keeps the event if it can be counted beside those that `trial` has. */
static int add_event(struct pl_hl_config *config, int trial, const char *name, bool instant)
{
	struct pl_hl_event event = { .instant = instant, .quality = PERFLOOM_MEASURED };

	PL_TRY(PAPI_event_name_to_code(name, &event.code));
	/* Unlike a failure to add, the answer to a query is not reported as an error. */
	PL_TRY(PAPI_query_event(event.code));
	for (int i = 0; i < config->nr_events; i++)
		if (config->events[i].code == event.code)
			return PAPI_OK;
	if (config->nr_events == PERFLOOM_MAX_EVENTS)
		return PAPI_ECNFLCT;
	event.name = strdup(name);

	const struct pl_papi_sensor *sensor = pl_papi_sensor(event.code);
	int err = !event.name ? PAPI_ENOMEM : sensor ? PAPI_OK : PAPI_add_event(trial, event.code);

	if (err) {
		free(event.name);
		return err;
	}
	if (sensor) {
		event.instant |= !sensor->cumulative;
		event.is_real = sensor->data_type == PAPI_DATATYPE_FP64;
	} else if (pl_papi_is_estimate(event.code)) {
		event.quality = PERFLOOM_ESTIMATED;
	} else if (config->multiplex) {
		event.quality = PERFLOOM_SCALED;
	}
	insert_event(config, event);
	return PAPI_OK;
}

/* Takes "=instant" or "=delta" off. Any other '=' belongs to a modifier of the event. */
static bool take_type(char *entry)
{
	char *equals = strrchr(entry, '=');
	const char *type = equals ? equals + 1 + strspn(equals + 1, PL_BLANKS) : "";
	bool instant = strcasecmp(type, "instant") == 0;

	if (equals && (instant || strcasecmp(type, "delta") == 0))
		*equals = '\0';
	return instant;
}

/* Gives the reason why the event's component is disabled or denied, or else "". */
static const char *component_reason(const char *name, int err)
{
	int component = pl_papi_component_in(name);
	const struct pl_papi_catalog *catalog;

	if (component <= PL_PAPI_CPU)
		return err == PAPI_EPERM ? pl_papi_denial() ?: "" : "";
	pl_papi_catalog(component, &catalog);
	return catalog->reason;
}

static void leave_out(struct pl_hl_config *config, const char *name, int err)
{
	const char *reason = component_reason(name, err);
	char *copy = strdup(name);

	if (err == PAPI_ECNFLCT || err == PAPI_ECOUNT)
		pl_hl_warn("\"%s\" is left out: it does not fit beside the events before it%s",
			   name, config->multiplex ? "" : "; try PAPI_MULTIPLEX=1");
	else if (reason[0])
		pl_hl_warn("\"%s\" is left out: %s", name, reason);
	else
		pl_hl_warn("\"%s\" is left out: %s; see papi_avail and papi_native_avail", name,
			   PAPI_strerror(err));
	if (copy && pl_vec_push(&config->left_out, copy))
		free(copy);
}

static void add_listed_events(struct pl_hl_config *config, int trial, char *list)
{
	for (char *entry; (entry = strsep(&list, ",\n"));) {
		bool instant = take_type(pl_trim(entry));
		const char *name = pl_trim(entry);
		int err = name[0] ? add_event(config, trial, name, instant) : PAPI_OK;

		if (err)
			leave_out(config, name, err);
	}
}

static void add_default_events(struct pl_hl_config *config, int trial)
{
	/* From each row, the first event that the machine has is taken. */
	static const char *const choices[][3] = {
		{ "perf::TASK-CLOCK" },
		{ "PAPI_TOT_INS" },
		{ "PAPI_TOT_CYC" },
		{ "PAPI_FP_INS", "PAPI_VEC_SP", "PAPI_VEC_DP" },
		{ "PAPI_FP_OPS", "PAPI_SP_OPS", "PAPI_DP_OPS" },
	};

	for (size_t row = 0; row < ARRAY_SIZE(choices); row++)
		for (size_t i = 0; i < ARRAY_SIZE(choices[0]) && choices[row][i]; i++)
			if (add_event(config, trial, choices[row][i], false) == PAPI_OK)
				break;
}

static int choose_events(struct pl_hl_config *config, char *list)
{
	int trial;

	PL_TRY(pl_implicit_create(&trial, config->multiplex));
	add_listed_events(config, trial, list);
	if (!config->nr_events) {
		if (config->left_out.count)
			pl_hl_warn(
				"nothing in PAPI_EVENTS can be counted; using the default events");
		add_default_events(config, trial);
	}
	pl_implicit_destroy(&trial);
	return config->nr_events ? PAPI_OK : pl_papi_error(PAPI_ENOEVNT);
}

static int configure(struct pl_hl_config *config)
{
	pl_autofree char *list = strdup(getenv("PAPI_EVENTS") ?: "");

	config->folder = find_folder();
	if (!list || !config->folder)
		return pl_papi_error(PAPI_ENOMEM);
	config->recording = strcasecmp(pl_trim(list), "NONE") != 0;
	config->multiplex = pl_env_flag("PAPI_MULTIPLEX");
	config->verbose = pl_env_flag("PAPI_HL_VERBOSE");
	config->report = pl_env_flag("PAPI_REPORT");
	config->mirrored = pl_channel_attach() != NULL;
	config->rank = (int)pl_find_job().rank;
	if (!config->recording)
		return pl_implicit_init();
	PL_TRY(choose_events(config, list));
	if (config->verbose) {
		printf("PAPI-HL Info: Using the following events:\n");
		for (int i = 0; i < config->nr_events; i++)
			printf("  %s\n", config->events[i].name);
	}
	pl_hl_retire_folder();
	config->ticks_from_cpu = pl_start_ticks();
	return PAPI_OK;
}

int pl_hl_configure(void)
{
	static bool done;
	static int result;

	if (!done)
		result = configure(&pl_hl_config);
	done = true;
	return result;
}
