/*
 * The rules that tell activities. Each is a list of names with blanks between them. A name that
 * ends with * stands for all that start so. The first rule that fits counts.
 */
#include <ctype.h>
#include <string.h>

#include "python/names.h"
#include "views/activities.h"

static const struct function_rule {
	enum pl_role role;
	const char *calls;     /* functions that users call, and know by this name */
	const char *functions; /* others, without the underscores that they start with */
	const char *modules;
} function_rules[] = {
	{ PL_ROLE_KERNEL, "", PL_KERNEL_FUNCTION, "[kernel]" },
	/* The busy loop of a test or a timer is no wait. */
	{ PL_ROLE_SYSTEM, "", "omp_get_* MPI_Wtime PMPI_Wtime kmp_elapsed", "libperfloom*" },
	{ PL_ROLE_MPI, "MPI_* MPIX_*", "PMPI_* PMPIX_*",
	  "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx*" },
	{ PL_ROLE_GPU_WAIT,
	  "cudaDeviceSynchronize cudaStreamSynchronize* cudaEventSynchronize cudaMemcpy "
	  "cudaMemcpy_ptds cudaMemcpy2D cudaMemcpy3D cudaMemcpyToSymbol cudaMemcpyFromSymbol "
	  "cuCtxSynchronize* cuStreamSynchronize* cuEventSynchronize cuMemcpyDtoH_v2* "
	  "cuMemcpyHtoD_v2* hipDeviceSynchronize hipStreamSynchronize* hipEventSynchronize "
	  "hipMemcpy hipMemcpyDtoH hipMemcpyHtoD hipMemcpyWithStream hsa_signal_wait* clFinish "
	  "clWaitForEvents clEnqueueReadBuffer* clEnqueueWriteBuffer* clEnqueueMapBuffer "
	  "zeEventHostSynchronize zeCommandQueueSynchronize zeCommandListHostSynchronize",
	  "POclFinish POclWaitForEvents POclEnqueueReadBuffer* POclEnqueueWriteBuffer* "
	  "POclEnqueueMapBuffer",
	  "" },
	{ PL_ROLE_OPENMP, "GOMP_* kmpc_* omp_set_lock omp_set_nest_lock", "gomp_* kmp_*",
	  "libgomp.* libgomp-* libomp.* libomp-* libomp5.* libiomp5.* libnvomp.*" },
	{ PL_ROLE_GIL, "", "take_gil PyEval_RestoreThread PyEval_AcquireThread PyGILState_Ensure",
	  "" },
	/* The functions are for programs that have the interpreter linked in. */
	{ PL_ROLE_INTERPRETER, "",
	  "PyEval_* PyObject_* PyRun_* PyFunction_* PyVectorcall_* PyImport_* PyFrame_* PyNumber_* "
	  "PyLong_* PyFloat_* PyDict_* PyUnicode_* PyType_* PyMem_* Py_*",
	  "" },
	{ PL_ROLE_SPIN_LOCK, "pthread_spin_lock", "", "" },
	{ PL_ROLE_JOIN, "",
	  "pthread_join pthread_clockjoin* pthread_timedjoin* thrd_join std::thread::join*", "" },
	{ PL_ROLE_CONDITION, "",
	  "pthread_cond_wait* pthread_cond_timedwait* pthread_cond_clockwait*", "" },
	{ PL_ROLE_WAIT_AID, "", "pthread_* sched_yield syscall sem_*", "" },
	/* The functions are for static programs, and for what is inlined. */
	{ PL_ROLE_SYSTEM, "",
	  "std::* futex_wait lll_* start_thread clone clone3 read write poll select epoll_wait sleep "
	  "usleep nanosleep clock_nanosleep wait waitpid wait4 fsync fdatasync " PL_CUT_FUNCTION
	  " " PL_UNPAIRED_FUNCTION,
	  "libc.so* libc-2* libpthread* librt.* librt-* libstdc++* libc++* libgcc_s* libgfortran* "
	  "ld-linux* ld-2* ld-musl* [vdso]" },
};

static const struct {
	enum pl_activity activity;
	const char *reasons;
} reason_rules[] = {
	{ PL_QUEUED, "cpu-queue" },
	{ PL_ASLEEP, "nanosleep clock_nanosleep sleep pause" },
	{ PL_LOCK, "futex* flock fcntl semop semtimedop" },
	{ PL_CHILD, "wait4 waitid vfork clone clone3" },
	{ PL_IO,
	  "read* write* pread* pwrite* poll ppoll select pselect6 epoll_* recv* send* accept* connect "
	  "page-fault open* creat close fsync fdatasync sync* msync io_* ioctl splice tee vmsplice "
	  "copy_file_range getdents* stat* lstat fstat* newfstatat access faccessat* mkdir* rmdir "
	  "unlink* rename* link* symlink* truncate ftruncate fallocate fadvise64 lseek mq_timed* msgsnd "
	  "msgrcv" },
};

static bool is_listed(const char *list, const char *name)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");

		bool is_start = list[length - 1] == '*';

		if (*list == *name && strncmp(list, name, length - is_start) == 0 &&
		    (is_start || !name[length]))
			return true;
	}
	return false;
}

/* glibc has several names for a function, as in __GI___pthread_join. */
static const char *plain_name(const char *function)
{
	function += strspn(function, "_");
	return strncmp(function, "GI_", 3) == 0 ? plain_name(function + 2) : function;
}

static struct pl_function_role apply_rules(const char *function, const char *module)
{
	const char *name = plain_name(function);
	/* PMPI_Send is another name of MPI_Send. */
	const char *call = name + (strncmp(name, "PMPI", 4) == 0);

	if (strcmp(function, PL_UNSAMPLED_FUNCTION) == 0)
		return (struct pl_function_role){ PL_ROLE_NOT_SAMPLED };
	for (size_t i = 0; i < ARRAY_SIZE(function_rules); i++) {
		const struct function_rule *rule = &function_rules[i];

		if (is_listed(rule->calls, call) && !strchr(call, '@'))
			return (struct pl_function_role){ rule->role, call };
		if (is_listed(rule->functions, name) || is_listed(rule->modules, module) ||
		    (rule->role == PL_ROLE_INTERPRETER && pl_is_interpreter_file(module)))
			return (struct pl_function_role){ rule->role };
	}
	/* Such names are reserved, but gfortran gives them to the procedures of modules. */
	return (struct pl_function_role){ *function == '_' && !strstr(function, "_MOD_") ?
						  PL_ROLE_SYSTEM :
						  PL_ROLE_USER };
}

static bool is_gpu_runtime(const char *function, const char *module)
{
	static const char modules[] =
		"libperfloom-opencl* libperfloom-cuda* libperfloom-hip* libOpenCL* libpocl* libamdocl* "
		"libnvidia-opencl* libigdrcl* libintelocl* libRusticlOpenCL* libcuda.* libcudart* "
		"libamdhip64* libhsa-runtime64* libze_loader*";

	/* CUDA's runtime is mostly linked statically, and its functions are named as cudaMalloc is.
	 */
	return is_listed(modules, module) ||
	       (pl_starts_with(function, "cuda") && isupper((unsigned char)function[4]) &&
		!strchr(function, '('));
}

struct pl_function_role pl_role_of(const char *function, const char *module)
{
	struct pl_function_role role = apply_rules(function, module);

	role.is_gpu_runtime = role.role == PL_ROLE_GPU_WAIT || is_gpu_runtime(function, module);
	return role;
}

struct pl_function_role pl_role_of_python(const char *function, const char *file)
{
	/* The wrappers of perfloom's own package are plumbing too. */
	if (strstr(file, "/perfloom/_decorate.py") || strstr(file, "/perfloom/_tasks.py") ||
	    strstr(file, "/perfloom/torch/_"))
		return (struct pl_function_role){ PL_ROLE_INTERPRETER };
	return (struct pl_function_role){
		PL_ROLE_PYTHON,
		.is_installed = pl_starts_with(file, "<frozen ") || strstr(file, "/lib/python3") ||
				strstr(file, "/lib64/python3") || strstr(file, "/site-packages/"),
		.starts_worker =
			strstr(function, "_bootstrap") && strstr(file, "/multiprocessing/"),
	};
}

enum pl_activity pl_activity_of_reason(const char *reason)
{
	for (size_t i = 0; i < ARRAY_SIZE(reason_rules); i++)
		if (is_listed(reason_rules[i].reasons, reason))
			return reason_rules[i].activity;
	return *reason ? PL_OTHER_WAIT : PL_NOT_SAMPLED;
}
