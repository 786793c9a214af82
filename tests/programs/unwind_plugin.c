/* A library with one function, whose symbol the build chooses. */
void plugin(void (*function)(void)) __asm__(SYMBOL);

void plugin(void (*function)(void))
{
	function();
	__asm__ volatile("" ::: "memory");
}
