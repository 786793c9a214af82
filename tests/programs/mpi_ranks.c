/*
 * An MPI program in which rank N computes for (N + 1) * 50 ms, and then waits for the others. The
 * rank that an argument names crashes instead.
 */
#include <mpi.h>
#include <perfloom.h>
#include <signal.h>

#include "work.h"

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	perfloom_region_begin("compute");
	burn_ms((rank + 1) * 50);
	perfloom_region_end("compute");
	if (argc > 1 && rank == number(argv[1]) && signal(SIGSEGV, SIG_DFL) != SIG_ERR)
		raise(SIGSEGV);
	perfloom_region_begin("barrier");
	MPI_Barrier(MPI_COMM_WORLD);
	perfloom_region_end("barrier");
	return MPI_Finalize();
}
