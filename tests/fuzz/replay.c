/* In place of libFuzzer: gives each file to the target once. */
#include <sys/stat.h>

#include "fuzz.h"

#define PATIENCE_S 60

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "re");
		struct stat status;

		REQUIRE(file && fstat(fileno(file), &status) == 0);

		size_t size = (size_t)status.st_size;
		pl_autofree uint8_t *data = malloc(size);

		REQUIRE(data && fread(data, 1, size, file) == size);
		fclose(file);
		fprintf(stderr, "%s\n", argv[i]);
		alarm(PATIENCE_S);
		LLVMFuzzerTestOneInput(data, size);
	}
	return argc < 2;
}
