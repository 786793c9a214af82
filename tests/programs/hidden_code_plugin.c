/* A library with one name that it exports, and one that only its file has. */
#include "work.h"

__attribute__((visibility("default"))) void exported(void (*callee)(void));

static FRAME void internal(void (*callee)(void))
{
	callee();
	__asm__ volatile("" ::: "memory");
}

void exported(void (*callee)(void))
{
	internal(callee);
	__asm__ volatile("" ::: "memory");
}
