/*
 * An MPI program with no marks, in which rank 2 has three times the work of the others. Each rank
 * prints "RANK NS", its time in MPI_Allreduce(). With an argument, rank 2 hangs instead.
 */
#include <mpi.h>

#include "work.h"

#define STRAGGLER 2

FRAME static void fetch_input(void)
{
	CHECK(pause() == 0);
}

FRAME static uint64_t exchange(int value)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	return clock_ns(CLOCK_MONOTONIC) - start_ns;
}

int main(int argc, char **argv)
{
	unsigned long long waited_ns = 0;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (argc > 1 && rank == STRAGGLER)
		fetch_input();
	for (int step = 0; step < 10; step++) {
		burn_ms(rank == STRAGGLER ? 90 : 30);
		waited_ns += exchange(step);
	}
	printf("%d %llu\n", rank, waited_ns);
	CHECK(MPI_Finalize() == MPI_SUCCESS);
	return 0;
}
