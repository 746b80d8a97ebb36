/* A WebAssembly module in which run(steps) spends its time in `spin`. */
__attribute__((noinline)) unsigned spin(unsigned steps)
{
	unsigned x = 1;

	for (unsigned i = 0; i < steps; i++)
		x = x * x + i;
	return x;
}

unsigned run(unsigned steps)
{
	return spin(steps) + 1;
}
