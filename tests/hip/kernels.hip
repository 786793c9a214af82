// For hipcc, without its headers. The kernels differ in their needs, also from target to target.
#define KERNEL extern "C" __attribute__((global)) void

KERNEL light(float *x)
{
	x[0] *= 2;
}

KERNEL heavy(float *x, int i)
{
	static __attribute__((shared)) volatile float tile[300];
	volatile float spilled[100];

	spilled[i] = tile[i];
	x[0] = spilled[i + 1];
	asm volatile("" ::: "v137", "s41");
#ifdef __gfx90a__
	asm volatile("" ::: "a11");
#endif
}
