/*
 * A library with a static function just after an exported one, which is all that stripping leaves.
 */
static volatile unsigned long sink;

static void hot_static(unsigned long n);

void exported(unsigned long n)
{
	hot_static(n);
	sink++;
}

static inline __attribute__((always_inline)) void step(void)
{
	sink = sink * STEP + 1;
}

static __attribute__((noinline)) void hot_static(unsigned long n)
{
	while (n--)
		step();
}
