/* The stand-in's copies and fills. They take their time, and move nothing. */
#include <stdlib.h>

#include "stand_in.h"

static size_t volume_of_driver_box(const void *box)
{
	const struct hip_5_driver_copy_3d *narrow = box;
	const struct hip_6_driver_copy_3d *wide = box;

	return getenv("HIP_5") ? (size_t)narrow->width * narrow->height * narrow->depth :
				 wide->width * wide->height * wide->depth;
}

/* clang-format off */

#define FORM(name, stream, blocks, bytes, ...) \
	int name(__VA_ARGS__) { return stand_in_transfer(bytes, stream, blocks); }
#define ONE(name, ...) FORM(name, NULL, true, __VA_ARGS__)
#define TWO(name, ...) ONE(name, __VA_ARGS__) FORM(name##Async, s, false, __VA_ARGS__, hip_stream s)
#define FOUR(name, ...) \
	TWO(name, __VA_ARGS__) FORM(name##_spt, HIP_STREAM_PER_THREAD, true, __VA_ARGS__) \
	FORM(name##Async_spt, stand_in_per_thread(s), false, __VA_ARGS__, hip_stream s)

#define VOLUME(extent) ((extent).width * (extent).height * (extent).depth)

FOUR(hipMemcpy, n, void *a, const void *b, size_t n, int k)
FORM(hipMemcpyWithStream, s, true, n, void *a, const void *b, size_t n, int k, hip_stream s)
TWO(hipMemcpyHtoD, n, void *a, const void *b, size_t n)
TWO(hipMemcpyDtoH, n, void *a, const void *b, size_t n)
TWO(hipMemcpyDtoD, n, void *a, const void *b, size_t n)
TWO(hipMemcpyPeer, n, void *a, int i, const void *b, int j, size_t n)
FOUR(hipMemcpyToSymbol, n, const void *a, const void *b, size_t n, size_t x, int k)
FOUR(hipMemcpyFromSymbol, n, void *a, const void *b, size_t n, size_t x, int k)
FOUR(hipMemcpy2D, w * h, void *a, size_t p, const void *b, size_t q, size_t w, size_t h, int k)
FOUR(hipMemcpy3D, VOLUME(box->extent), const struct hip_copy_3d *box)
TWO(hipMemcpyParam2D, box->width * box->height, const struct hip_driver_copy_2d *box)
ONE(hipDrvMemcpy2DUnaligned, box->width * box->height, const struct hip_driver_copy_2d *box)
TWO(hipDrvMemcpy3D, volume_of_driver_box(box), const void *box)
TWO(hipMemcpyHtoA, n, hip_array a, size_t x, const void *b, size_t n)
TWO(hipMemcpyAtoH, n, void *a, hip_array b, size_t x, size_t n)
ONE(hipMemcpyDtoA, n, hip_array a, size_t x, const void *b, size_t n)
ONE(hipMemcpyAtoD, n, void *a, hip_array b, size_t x, size_t n)
ONE(hipMemcpyAtoA, n, hip_array a, size_t x, hip_array b, size_t y, size_t n)
ONE(hipMemcpyToArray, n, hip_array a, size_t x, size_t y, const void *b, size_t n, int k)
ONE(hipMemcpyFromArray, n, void *a, hip_array b, size_t x, size_t y, size_t n, int k)
FORM(hipMemcpyFromArray_spt, HIP_STREAM_PER_THREAD, true, n,
     void *a, hip_array b, size_t x, size_t y, size_t n, int k)
FOUR(hipMemcpy2DToArray, w * h,
     hip_array a, size_t x, size_t y, const void *b, size_t p, size_t w, size_t h, int k)
FOUR(hipMemcpy2DFromArray, w * h,
     void *a, size_t p, hip_array b, size_t x, size_t y, size_t w, size_t h, int k)
ONE(hipMemcpy2DArrayToArray, w * h,
    hip_array a, size_t x, size_t y, hip_array b, size_t u, size_t v, size_t w, size_t h, int k)
FOUR(hipMemset, n, void *a, int v, size_t n)
TWO(hipMemsetD8, n, void *a, unsigned char v, size_t n)
TWO(hipMemsetD16, n * sizeof(v), void *a, unsigned short v, size_t n)
TWO(hipMemsetD32, n * sizeof(v), void *a, int v, size_t n)
FOUR(hipMemset2D, w * h, void *a, size_t p, int v, size_t w, size_t h)
FOUR(hipMemset3D, VOLUME(extent), struct hip_pitched_pointer a, int v, struct hip_extent extent)

/* clang-format on */
