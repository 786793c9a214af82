/* Loops whose traffic follows from arithmetic, each in a region. */
#include <perfloom.h>

#include "work.h"

#define LENGTH 65536
#define SIDE 96
#define BLOCK 16

/* The volatile keeps each access a load or a store of one double. */
typedef volatile double matrix[SIDE][SIDE];

static _Alignas(4096) volatile double a[LENGTH], b[LENGTH], c[LENGTH];
static _Alignas(4096) matrix x, y, z;

static __attribute__((noinline)) void triad(void)
{
	for (size_t i = 0; i < LENGTH; i++)
		a[i] = b[i] + 3 * c[i];
}

static __attribute__((noinline)) void multiply_block(size_t row, size_t column, size_t inner,
						     size_t side)
{
	for (size_t i = row; i < row + side; i++) {
		for (size_t j = column; j < column + side; j++) {
			double sum = z[i][j];

			for (size_t k = inner; k < inner + side; k++)
				sum += x[i][k] * y[k][j];
			z[i][j] = sum;
		}
	}
}

static void multiply(const char *region, size_t side)
{
	perfloom_region_begin(region);
	for (size_t i = 0; i < SIDE; i += side)
		for (size_t j = 0; j < SIDE; j += side)
			for (size_t k = 0; k < SIDE; k += side)
				multiply_block(i, j, k, side);
	perfloom_region_end(NULL);
}

int main(void)
{
	perfloom_region_begin("triad");
	triad();
	perfloom_region_end(NULL);
	multiply("naive", SIDE);
	multiply("blocked", BLOCK);
	return 0;
}
