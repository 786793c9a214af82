/* Changing the settings of the library and of event sets. */
#include <signal.h>

#include "papi/core/eventset.h"
#include "papi/core/options.h"

struct pl_papi_defaults pl_papi_defaults = { PAPI_DOM_USER, PAPI_GRN_THR, PAPI_QUIET,
					     pl_papi_default_debug_handler };

static bool is_domain(int domain)
{
	return domain >= PAPI_DOM_MIN && domain <= PAPI_DOM_MAX;
}

/* Turns PAPI_DOM_ALL into all the domains that the kernel allows. */
static int check_domain(int *domain)
{
	if (!is_domain(*domain))
		return PAPI_EINVAL;
	if (*domain == PAPI_DOM_USER)
		return PAPI_OK;

	int allowed = pl_papi_domains();

	if (*domain == PAPI_DOM_ALL)
		*domain = allowed;
	if (!(*domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)) || (*domain & PAPI_DOM_OTHER))
		return PAPI_ENOSUPP;
	/* The hypervisor counts along with the other two, and never alone. */
	return *domain & ~(allowed | PAPI_DOM_SUPERVISOR) ? PAPI_EPERM : PAPI_OK;
}

static int check_granularity(int granularity)
{
	if (granularity < PAPI_GRN_MIN || granularity > PAPI_GRN_MAX ||
	    (granularity & (granularity - 1)) || granularity == PAPI_GRN_PROCG)
		return PAPI_EINVAL;
	return granularity == PAPI_GRN_THR || (granularity & pl_papi_granularities()) ? PAPI_OK :
											PAPI_EPERM;
}

static int check_is(int value, int only_choice)
{
	return value == only_choice ? PAPI_OK : PAPI_EINVAL;
}

static int check_thread(unsigned long tid)
{
	if (!tid || tid > INT32_MAX)
		return PAPI_EINVAL;
	return kill((pid_t)tid, 0) == 0 || errno == EPERM ? PAPI_OK : PAPI_ESYS;
}

static int change(int option, const PAPI_option_t *value, struct pl_papi_settings *settings)
{
	switch (option) {
	case PAPI_DOMAIN:
		settings->domain = value->domain.domain;
		return check_domain(&settings->domain);
	case PAPI_GRANUL:
		settings->granularity = value->granularity.granularity;
		return check_granularity(settings->granularity);
	case PAPI_INHERIT:
		settings->inherits = value->inherit.inherit != PAPI_INHERIT_NONE;
		return PAPI_OK;
	case PAPI_MULTIPLEX:
		if (settings->multiplexed)
			return PAPI_EINVAL;
		settings->multiplexed = true;
		return PAPI_OK;
	case PAPI_ATTACH:
		if (settings->attached || settings->on_cpu)
			return PAPI_EINVAL;
		settings->attached = (pid_t)value->attach.tid;
		return check_thread(value->attach.tid);
	case PAPI_DETACH:
		if (!settings->attached)
			return PAPI_EINVAL;
		settings->attached = 0;
		return PAPI_OK;
	default:
		if (settings->attached || settings->on_cpu ||
		    value->cpu.cpu_num >= (unsigned long)sysconf(_SC_NPROCESSORS_CONF))
			return PAPI_EINVAL;
		settings->on_cpu = true;
		settings->cpu = (int)value->cpu.cpu_num;
		return check_granularity(PAPI_GRN_SYS);
	}
}

/* A sensor measures the whole machine, and needs no multiplexing. */
static int change_for_sensors(int option, const PAPI_option_t *value,
			      struct pl_papi_settings *settings)
{
	switch (option) {
	case PAPI_DOMAIN:
		return check_is(value->domain.domain, PAPI_DOM_ALL);
	case PAPI_GRANUL:
		return check_is(value->granularity.granularity, PAPI_GRN_SYS);
	case PAPI_MULTIPLEX:
		return change(option, value, settings);
	default:
		return PAPI_ECMP;
	}
}

static int change_set(int handle, int option, const PAPI_option_t *value)
{
	struct pl_papi_set *set;

	PL_TRY(pl_papi_stopped_set(handle, &set));
	if (!set->settings.has_component)
		return PAPI_ENOCMP;
	if (pl_papi_has_sensors(set))
		return change_for_sensors(option, value, &set->settings);

	struct pl_papi_settings earlier = set->settings;
	int err = change(option, value, &set->settings) ?: pl_papi_connect(set);

	if (err)
		set->settings = earlier;
	return err;
}

int PAPI_set_debug(int level)
{
	if (level < PAPI_QUIET || level > PAPI_VERB_ESTOP)
		return pl_papi_error(PAPI_EINVAL);
	PUBLISH(pl_papi_defaults.debug_level, level);
	return PAPI_OK;
}

static int set_default(int *setting, int value, int component, int verdict)
{
	if (!pl_papi_ready())
		return PAPI_ENOINIT;
	if (!pl_papi_component(component))
		return PAPI_ENOCMP;
	PL_TRY(verdict);
	if (component == PL_PAPI_CPU)
		PUBLISH(*setting, value);
	return PAPI_OK;
}

int PAPI_set_cmp_domain(int domain, int component)
{
	int verdict =
		component == PL_PAPI_CPU ? check_domain(&domain) : check_is(domain, PAPI_DOM_ALL);

	return pl_papi_error(set_default(&pl_papi_defaults.domain, domain, component, verdict));
}

int PAPI_set_cmp_granularity(int granularity, int component)
{
	int verdict = component == PL_PAPI_CPU ? check_granularity(granularity) :
						 check_is(granularity, PAPI_GRN_SYS);

	return pl_papi_error(
		set_default(&pl_papi_defaults.granularity, granularity, component, verdict));
}

int PAPI_set_opt(int option, PAPI_option_t *value)
{
	if (option != PAPI_DEBUG && !pl_papi_ready())
		return pl_papi_error(PAPI_ENOINIT);
	if (!value)
		return pl_papi_error(PAPI_EINVAL);

	switch (option) {
	case PAPI_DEBUG:
		PUBLISH(pl_papi_defaults.debug_handler, value->debug.handler);
		return PAPI_set_debug(value->debug.level);
	case PAPI_DEFDOM:
		return PAPI_set_cmp_domain(value->defdomain.domain, value->defdomain.def_cidx);
	case PAPI_DEFGRN:
		return PAPI_set_cmp_granularity(value->defgranularity.granularity,
						value->defgranularity.def_cidx);
	case PAPI_DOMAIN:
		if (!is_domain(value->domain.domain))
			return pl_papi_error(PAPI_EINVAL_DOM);
		return pl_papi_error(change_set(value->domain.eventset, option, value));
	case PAPI_GRANUL:
		return pl_papi_error(change_set(value->granularity.eventset, option, value));
	case PAPI_INHERIT:
		return pl_papi_error(change_set(value->inherit.eventset, option, value));
	case PAPI_MULTIPLEX:
		return pl_papi_error(change_set(value->multiplex.eventset, option, value));
	case PAPI_ATTACH:
	case PAPI_DETACH:
		return pl_papi_error(change_set(value->attach.eventset, option, value));
	case PAPI_CPU_ATTACH:
		return pl_papi_error(change_set(value->cpu.eventset, option, value));
	/* The kernel multiplexes, and overflow takes none of the program's interval timers. */
	case PAPI_DEF_MPX_NS:
		return value->multiplex.ns < 0 ? pl_papi_error(PAPI_EINVAL) : PAPI_OK;
	case PAPI_DEF_ITIMER:
	case PAPI_DEF_ITIMER_NS:
		return value->itimer.ns < 0 ? pl_papi_error(PAPI_EINVAL) : PAPI_OK;
	case PAPI_DATA_ADDRESS:
	case PAPI_INSTR_ADDRESS:
	case PAPI_USER_EVENTS_FILE:
		return pl_papi_error(PAPI_ENOSUPP);
	default:
		return pl_papi_error(PAPI_EINVAL);
	}
}

int PAPI_set_domain(int domain)
{
	return PAPI_set_cmp_domain(domain, 0);
}

int PAPI_set_granularity(int granularity)
{
	return PAPI_set_cmp_granularity(granularity, 0);
}

int PAPI_attach(int handle, unsigned long tid)
{
	return PAPI_set_opt(PAPI_ATTACH, &(PAPI_option_t){ .attach = { handle, tid } });
}

int PAPI_detach(int handle)
{
	return PAPI_set_opt(PAPI_DETACH, &(PAPI_option_t){ .attach = { handle } });
}

int PAPI_set_multiplex(int handle)
{
	return PAPI_set_opt(PAPI_MULTIPLEX, &(PAPI_option_t){ .multiplex = { handle } });
}

/* The kernel multiplexes, so there is nothing to set up. */
int PAPI_multiplex_init(void)
{
	return PAPI_OK;
}
