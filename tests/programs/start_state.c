/*
 * start_state [WORD...]: prints what a program starts with, as lines of a kind and a value.
 * start_state exec FILE NAME [WORD...]: fails two execs, and then runs FILE under that name.
 * start_state stack MEGABYTES: touches that much of its stack.
 * start_state crash: reads from a bad address.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int use_stack(size_t size)
{
	volatile char room[size];

	for (size_t at = size; at >= 1024; at -= 1024)
		room[at - 1] = 0;
	return room[size - 1];
}

static void print_command_line(void)
{
	FILE *file = fopen("/proc/self/cmdline", "r");
	char *word = NULL;
	size_t size;

	while (file && getdelim(&word, &size, '\0', file) > 0)
		printf("cmdline %s\n", word);
	free(word);
}

int main(int count, char **words)
{
	const char *mode = count > 1 ? words[1] : "";

	if (strcmp(mode, "exec") == 0 && count > 3) {
		execl("/nowhere", "wrong name", NULL);
		syscall(SYS_execve, words[2], 8, 8);
		execvp(words[2], words + 3);
		return 1;
	}
	if (strcmp(mode, "stack") == 0 && count > 2)
		return use_stack(strtoul(words[2], NULL, 10) << 20);
	if (strcmp(mode, "crash") == 0)
		return *(volatile int *)strtoul("8", NULL, 10);
	for (int i = 0; i < count; i++)
		printf("argument %s\n", words[i]);
	for (char **setting = environ; *setting; setting++)
		printf("setting %s\n", *setting);
	print_command_line();
	printf("place %p %p\n", (void *)&mode, (void *)words[0]);
	return 0;
}
