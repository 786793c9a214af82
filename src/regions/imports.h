/*
 * Redirects the calls that the loaded modules make to functions of other libraries, by changing the
 * slots through which they call. Unlike a symbol of ours with the same name, that works whatever
 * the order of linking, and when libperfloom itself was loaded by dlopen(). It takes no memory, and
 * never waits for another thread's dlopen().
 */
#pragma once

#include "base/util.h"

struct pl_import {
	const char *name;
	void *replacement;	       /* NULL to only look the function up */
	const struct pl_import *needs; /* a function that has to exist for that, or NULL */

	void *real;	  /* NULL unless a module defines it */
	bool is_imported; /* by some module */

	/* The rest is private. */
	void *found;
	bool is_early; /* The module that defines it was loaded before libperfloom started. */
	unsigned int nr_definers;
};

/*
 * It is quick unless a module has been loaded since the last call, which has to be with this list.
 */
void pl_redirect_imports(struct pl_import *imports, size_t count);

/*
 * For functions whose `real` and `replacement` the caller has set, in a library that stays loaded.
 * It changes the library's own symbols too, so that dlsym() and modules that come later also find
 * the replacement. Only a pointer that was copied before escapes. Gives 0 or a negative errno.
 */
int pl_redirect_exports(struct pl_import *imports, size_t count);

/* Whether a relocation of this type fills a slot through which a function is called. */
bool pl_arch_is_import_slot(uint32_t type);
