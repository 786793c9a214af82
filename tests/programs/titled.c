/*
 * titled WHAT [WORD]... ignores the words. With "quit" it ends at once, and with "wait" it reads
 * a byte of its input first. With "retitle" it writes a title over its arguments and then waits.
 */
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char byte;

	if (argc < 2 || strcmp(argv[1], "quit") == 0)
		return 0;
	if (strcmp(argv[1], "retitle") == 0) {
		size_t size = (size_t)(strchr(argv[argc - 1], '\0') - argv[0]);

		strncpy(argv[0], "titled: idle worker", size);
	}
	return write(STDOUT_FILENO, "\n", 1) != 1 || read(STDIN_FILENO, &byte, 1) < 0;
}
