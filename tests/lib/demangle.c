/* The names that people know mangled symbols by. */
#include "symbols/demangle.h"

#include <stdio.h>

#include "support/harness.h"

static void assert_name(const char *symbol, const char *expected)
{
	pl_autofree char *name = pl_demangle(symbol);

	assert_string_equal(name ?: "(as it is)", expected ?: "(as it is)");
}

static void each_language_has_its_names(void **state)
{
	assert_name("_ZN6shapes4drawEi", "shapes::draw(int)");
	assert_name("_Z5solvev._omp_fn.0", "solve() [clone ._omp_fn.0]");
	assert_name("_ZN6shapes5paint17h0123456789abcdefE", "shapes::paint");
	assert_name("_RNvC6shapes5paint", "shapes::paint");
	assert_name("__heat_solver_MOD_sweep_2d", "heat_solver::sweep_2d");
	assert_name("__solver_MOD_sweep._omp_fn.0", "solver::sweep._omp_fn.0");
	assert_name("_QMsolverPsweep", "solver::sweep");
}

static void other_symbols_stay(void **state)
{
	static const char *const symbols[] = { "",
					       "i",
					       "main",
					       "dgemm_",
					       "_Z",
					       "calc_mp_energy_",
					       "mpfr_mp_set",
					       "BN_MOD_add",
					       "__MOD_",
					       "__a_MOD_",
					       "_QMP" };

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		assert_name(symbols[i], NULL);
}

/* The first nests deeper than any stack has room for. In the second each type is twice the last. */
static void monstrous_symbols_are_refused(void **state)
{
	static char symbol[200000] = "_Z1f";

	memset(symbol + 4, 'P', sizeof(symbol) - 6);
	symbol[sizeof(symbol) - 2] = 'i';
	assert_name(symbol, NULL);

	char *end = stpcpy(symbol, "_Z1f1pIiiE");

	for (int i = 0; i < 35; i++)
		end += snprintf(end, 16, "S_IS%1$c_S%1$c_E", i < 10 ? '0' + i : 'A' + i - 10);
	assert_name(symbol, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(each_language_has_its_names),
					    TEST(other_symbols_stay),
					    TEST(monstrous_symbols_are_refused) };

	return run_once(tests, ARRAY_SIZE(tests));
}
