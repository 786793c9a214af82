/*
 * An MPI program with no marks, in which rank 2 has three times the work of the others. Each rank
 * prints "RANK NS", its time in MPI_Allreduce(). The argument is the number of steps into which the
 * work is cut, or "hang", to make rank 2 hang instead.
 */
#include <mpi.h>
#include <string.h>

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
	int rank, nr_steps;

	CHECK(argc == 2);
	nr_steps = number(argv[1]) ?: 1;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (strcmp(argv[1], "hang") == 0 && rank == STRAGGLER)
		fetch_input();
	for (int step = 0; step < nr_steps; step++) {
		burn_ms((rank == STRAGGLER ? 900 : 300) / nr_steps);
		waited_ns += exchange(step);
	}
	printf("%d %llu\n", rank, waited_ns);
	CHECK(MPI_Finalize() == MPI_SUCCESS);
	return 0;
}
