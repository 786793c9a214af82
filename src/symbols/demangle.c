#include "symbols/demangle.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>

#include "base/vec.h"

#define HAVE_DECL_BASENAME 1 /* or its header declares another */
#include <demangle.h>

/* What RHEL 8's libiberty, that of binutils 2.30, may lack. */
#ifndef DMGL_NO_RECURSE_LIMIT
#define DMGL_NO_RECURSE_LIMIT 0
#endif
#ifdef PL_NO_RUST_DEMANGLER
#define rust_demangle_callback(...) false
#endif

#define STYLE (DMGL_PARAMS | DMGL_ANSI)

/* libiberty works on the stack, and by itself refuses longer symbols. */
#define LONGEST_SAFE_SYMBOL 1024
#define LONGEST_SYMBOL (256 << 10)
#define STACK_PER_BYTE 1024
#define SPARE_STACK (2 << 20)

/* A symbol can refer to its own parts, so its name can be longer beyond all bounds. */
#define LONGEST_NAME (1 << 20)

struct demangling {
	const char *symbol;
	PL_VEC(char) name;
	jmp_buf give_up;
};

static void add_text(const char *text, size_t length, void *data)
{
	struct demangling *d = data;

	if (length &&
	    (d->name.count + length > LONGEST_NAME || pl_vec_append(&d->name, text, length) != 0))
		longjmp(d->give_up, 1);
}

static bool try_cxx(struct demangling *d)
{
	if (setjmp(d->give_up))
		return false;
	return cplus_demangle_v3_callback(d->symbol, STYLE | DMGL_NO_RECURSE_LIMIT, add_text, d);
}

static bool try_rust(struct demangling *d)
{
	if (setjmp(d->give_up))
		return false;
	return rust_demangle_callback(d->symbol, STYLE, add_text, d);
}

/* Rust's older symbols are also valid in C++. */
static void *demangle(void *symbol)
{
	struct demangling d = { symbol };
	bool is_done = try_rust(&d);

	if (!is_done) {
		d.name.count = 0;
		is_done = try_cxx(&d);
	}
	if (!is_done || pl_vec_push(&d.name, '\0') != 0)
		pl_vec_free(&d.name);
	return d.name.items;
}

static char *demangle_on_large_stack(const char *symbol, size_t length)
{
	pthread_attr_t attr;
	pthread_t thread;
	void *name = NULL;

	if (length > LONGEST_SYMBOL || pthread_attr_init(&attr) != 0)
		return NULL;
	if (pthread_attr_setstacksize(&attr, length * STACK_PER_BYTE + SPARE_STACK) == 0 &&
	    pthread_create(&thread, &attr, demangle, (void *)symbol) == 0)
		pthread_join(thread, &name);
	pthread_attr_destroy(&attr);
	return name;
}

/*
 * A procedure of a module is __solver_MOD_sweep for gfortran, and _QMsolverPsweep for flang. Both
 * write the names themselves in lower case. Intel's solver_mp_sweep_ could be any subroutine's.
 */
static char *demangle_fortran(const char *symbol)
{
	static const struct {
		const char *start, *middle;
	} schemes[] = { { "__", "_MOD_" }, { "_QM", "P" } };
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_.";
	char *name;

	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++) {
		if (!pl_starts_with(symbol, schemes[i].start))
			continue;

		const char *module = symbol + strlen(schemes[i].start);
		const char *middle = strstr(module, schemes[i].middle);
		const char *own = middle ? middle + strlen(schemes[i].middle) : "";

		if (*own && *module >= 'a' && module + strspn(module, letters) >= middle)
			return asprintf(&name, "%.*s::%s", (int)(middle - module), module, own) <
					       0 ?
				       NULL :
				       name;
	}
	return NULL;
}

char *pl_demangle(const char *symbol)
{
	size_t length = strlen(symbol);
	char *name = length <= LONGEST_SAFE_SYMBOL ? demangle((void *)symbol) :
		     symbol[0] == '_'		   ? demangle_on_large_stack(symbol, length) :
						     NULL;

	return name ?: demangle_fortran(symbol);
}
