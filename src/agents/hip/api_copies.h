/* The part of api.h that is about copies and fills. */
#pragma once

#include <stddef.h>

typedef struct hip_opaque_stream *hip_stream;
typedef struct hip_opaque_array *hip_array;

enum {
	HIP_HOST_TO_HOST,
	HIP_HOST_TO_DEVICE,
	HIP_DEVICE_TO_HOST,
	HIP_DEVICE_TO_DEVICE,
	HIP_BY_POINTERS, /* The runtime finds the direction by itself. */
};

/* HIP 6 has renumbered the types of memory, and widened the sizes in a struct. */
#define HIP_VERSION_6 60000000
enum {
	HIP_5_HOST_MEMORY = 0,
	HIP_5_UNIFIED_MEMORY = 3,
	HIP_6_HOST_MEMORY = 1,
	HIP_6_UNIFIED_MEMORY = 11,
};

struct hip_pointer_attributes {
	int memory_type, device;
	void *on_device, *on_host;
	int is_managed;
	unsigned int flags;
};

struct hip_pitched_pointer {
	void *pointer;
	size_t pitch, width, height;
};

struct hip_extent {
	size_t width, height, depth;
};

struct hip_copy_3d {
	struct hip_box {
		hip_array array;
		size_t position[3];
		struct hip_pitched_pointer memory;
	} from, to;
	struct hip_extent extent; /* The width is in elements if either side is an array. */
	int kind;
};

/* One side of a copy in the driver's interface. */
struct hip_place {
	int memory_type;
	void *on_host, *on_device;
	hip_array array;
};

struct hip_driver_copy_2d {
	struct {
		size_t position[2];
		struct hip_place place;
		size_t pitch;
	} from, to;
	size_t width, height;
};

#define HIP_DRIVER_COPY_3D(size_type)            \
	{                                        \
		struct {                         \
			size_type position[4];   \
			struct hip_place place;  \
			size_type pitch, height; \
		} from, to;                      \
		size_type width, height, depth;  \
	}
struct hip_5_driver_copy_3d HIP_DRIVER_COPY_3D(unsigned int);
struct hip_6_driver_copy_3d HIP_DRIVER_COPY_3D(size_t);

/* Most calls have an Async form, which takes a stream. Many also have an _spt form of both. */
#define HIP_TWO_FORMS(name, ...) \
	int name(__VA_ARGS__);   \
	int name##Async(__VA_ARGS__, hip_stream stream)
#define HIP_FOUR_FORMS(name, ...)         \
	HIP_TWO_FORMS(name, __VA_ARGS__); \
	int name##_spt(__VA_ARGS__);      \
	int name##Async_spt(__VA_ARGS__, hip_stream stream)

HIP_FOUR_FORMS(hipMemcpy, void *to, const void *from, size_t size, int kind);
int hipMemcpyWithStream(void *to, const void *from, size_t size, int kind, hip_stream stream);
HIP_TWO_FORMS(hipMemcpyHtoD, void *to, const void *from, size_t size);
HIP_TWO_FORMS(hipMemcpyDtoH, void *to, const void *from, size_t size);
HIP_TWO_FORMS(hipMemcpyDtoD, void *to, const void *from, size_t size);
HIP_TWO_FORMS(hipMemcpyPeer, void *to, int to_device, const void *from, int from_device,
	      size_t size);
HIP_FOUR_FORMS(hipMemcpyToSymbol, const void *to, const void *from, size_t size, size_t offset,
	       int kind);
HIP_FOUR_FORMS(hipMemcpyFromSymbol, void *to, const void *from, size_t size, size_t offset,
	       int kind);
HIP_FOUR_FORMS(hipMemcpy2D, void *to, size_t to_pitch, const void *from, size_t from_pitch,
	       size_t width, size_t height, int kind);
HIP_FOUR_FORMS(hipMemcpy3D, const struct hip_copy_3d *box);
HIP_TWO_FORMS(hipMemcpyParam2D, const struct hip_driver_copy_2d *box);
int hipDrvMemcpy2DUnaligned(const struct hip_driver_copy_2d *box);
HIP_TWO_FORMS(hipDrvMemcpy3D, const void *box);

HIP_TWO_FORMS(hipMemcpyHtoA, hip_array to, size_t offset, const void *from, size_t size);
HIP_TWO_FORMS(hipMemcpyAtoH, void *to, hip_array from, size_t offset, size_t size);
int hipMemcpyDtoA(hip_array to, size_t offset, const void *from, size_t size);
int hipMemcpyAtoD(void *to, hip_array from, size_t offset, size_t size);
int hipMemcpyAtoA(hip_array to, size_t to_offset, hip_array from, size_t from_offset, size_t size);
int hipMemcpyToArray(hip_array to, size_t x, size_t y, const void *from, size_t size, int kind);
int hipMemcpyFromArray(void *to, hip_array from, size_t x, size_t y, size_t size, int kind);
int hipMemcpyFromArray_spt(void *to, hip_array from, size_t x, size_t y, size_t size, int kind);
HIP_FOUR_FORMS(hipMemcpy2DToArray, hip_array to, size_t x, size_t y, const void *from, size_t pitch,
	       size_t width, size_t height, int kind);
HIP_FOUR_FORMS(hipMemcpy2DFromArray, void *to, size_t pitch, hip_array from, size_t x, size_t y,
	       size_t width, size_t height, int kind);
int hipMemcpy2DArrayToArray(hip_array to, size_t to_x, size_t to_y, hip_array from, size_t from_x,
			    size_t from_y, size_t width, size_t height, int kind);

HIP_FOUR_FORMS(hipMemset, void *to, int value, size_t size);
HIP_TWO_FORMS(hipMemsetD8, void *to, unsigned char value, size_t count);
HIP_TWO_FORMS(hipMemsetD16, void *to, unsigned short value, size_t count);
HIP_TWO_FORMS(hipMemsetD32, void *to, int value, size_t count);
HIP_FOUR_FORMS(hipMemset2D, void *to, size_t pitch, int value, size_t width, size_t height);
HIP_FOUR_FORMS(hipMemset3D, struct hip_pitched_pointer to, int value, struct hip_extent extent);

/* clang-format off */

#define HIP_WITH_ASYNC(X, name) X(name) X(name##Async)
#define HIP_WITH_SPT(X, name) X(name) X(name##Async) X(name##_spt)

/* The headers of HIP 5.2 declare these. */
#define HIP_COPIES(X) \
	HIP_WITH_SPT(X, hipMemcpy) X(hipMemcpyAsync_spt) X(hipMemcpyWithStream) \
	HIP_WITH_ASYNC(X, hipMemcpyHtoD) HIP_WITH_ASYNC(X, hipMemcpyDtoH) \
	HIP_WITH_ASYNC(X, hipMemcpyDtoD) HIP_WITH_ASYNC(X, hipMemcpyPeer) \
	HIP_WITH_SPT(X, hipMemcpyToSymbol) HIP_WITH_SPT(X, hipMemcpyFromSymbol) \
	HIP_WITH_SPT(X, hipMemcpy2D) HIP_WITH_SPT(X, hipMemcpy3D) \
	HIP_WITH_ASYNC(X, hipMemcpyParam2D) X(hipDrvMemcpy2DUnaligned) \
	HIP_WITH_ASYNC(X, hipDrvMemcpy3D) X(hipMemcpyHtoA) X(hipMemcpyAtoH) \
	X(hipMemcpyToArray) X(hipMemcpyFromArray) HIP_WITH_SPT(X, hipMemcpy2DToArray) \
	HIP_WITH_SPT(X, hipMemcpy2DFromArray) HIP_WITH_SPT(X, hipMemset) \
	HIP_WITH_ASYNC(X, hipMemsetD8) HIP_WITH_ASYNC(X, hipMemsetD16) \
	HIP_WITH_ASYNC(X, hipMemsetD32) HIP_WITH_SPT(X, hipMemset2D) HIP_WITH_SPT(X, hipMemset3D)

#define HIP_NEWER_COPIES(X) \
	X(hipMemcpyToSymbolAsync_spt) X(hipMemcpyFromSymbolAsync_spt) X(hipMemcpy2DAsync_spt) \
	X(hipMemcpy3DAsync_spt) X(hipMemcpyHtoAAsync) X(hipMemcpyAtoHAsync) X(hipMemcpyDtoA) \
	X(hipMemcpyAtoD) X(hipMemcpyAtoA) X(hipMemcpyFromArray_spt) X(hipMemcpy2DToArrayAsync_spt) \
	X(hipMemcpy2DFromArrayAsync_spt) X(hipMemcpy2DArrayToArray) X(hipMemsetAsync_spt) \
	X(hipMemset2DAsync_spt) X(hipMemset3DAsync_spt)

/* clang-format on */
