/* Part of papi.h: version numbers, and the choice among the ABIs. */
#ifndef PERFLOOM_PAPI_VERSION_H
#define PERFLOOM_PAPI_VERSION_H

#ifndef PERFLOOM_PAPI_ABI
#define PERFLOOM_PAPI_ABI 73
#endif

#if PERFLOOM_PAPI_ABI < 70 || PERFLOOM_PAPI_ABI > 73
#error "PERFLOOM_PAPI_ABI must be 70, 71, 72 or 73"
#elif PERFLOOM_PAPI_ABI != 73
#undef PAPI_VERSION
#define PAPI_VERSION PAPI_VERSION_NUMBER(7, PERFLOOM_PAPI_ABI - 70, 0, 0)
#endif

#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
	((major) << 24 | (minor) << 16 | (revision) << 8 | (increment))
#define PAPI_VERSION_MAJOR(version) ((version) >> 24 & 0xff)
#define PAPI_VERSION_MINOR(version) ((version) >> 16 & 0xff)
#define PAPI_VERSION_REVISION(version) ((version) >> 8 & 0xff)
#define PAPI_VERSION_INCREMENT(version) (0xff & (version))

/* Releases that agree in these bits have the same ABI. */
#define PAPI_VER_CURRENT (PAPI_VERSION & 0xffff0000)

#endif
