/* The registers of x86-64 by their DWARF numbers, and its frames. The BPF programs include this
 * too. */
#pragma once

enum {
	REGISTER_BX = 3,
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_IP = 16,
	REGISTER_COUNT = 17,

	REGISTER_FP = REGISTER_BP,
	REGISTER_SPARE = REGISTER_BX, /* the dynamic linker's resolver keeps its CFA there */
};

/* Whether these eight bytes end in a call of any usual form. */
static inline int ends_in_call(unsigned long long code)
{
	return (code >> 24 & 0xff) == 0xe8 ||     /* direct */
	       (code >> 48 & 0xf8ff) == 0xd0ff || /* *%reg */
	       (code >> 48 & 0xf8ff) == 0x10ff || /* *(%reg) */
	       (code >> 40 & 0xf8ff) == 0x50ff || /* *disp8(%reg) */
	       (code >> 40 & 0xffff) == 0x14ff || /* *(%reg,%reg) */
	       (code >> 32 & 0xffff) == 0x54ff || /* *disp8(%reg,%reg) */
	       (code >> 16 & 0xf8ff) == 0x90ff || /* *disp32(%reg) */
	       (code >> 16 & 0xffff) == 0x15ff;   /* *disp32(%rip) */
}

/* Calls are made with the stack aligned, and push one word. */
static inline int is_aligned_as_at_entry(unsigned long long sp)
{
	return sp % 16 == 8;
}
