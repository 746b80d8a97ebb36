/* The registers that unwinding deals with, by their DWARF numbers. */
#pragma once

/* A frame pointer this far below the stack pointer is taken to be on another stack. */
enum { OTHER_STACK_DISTANCE = 64 << 10 };

enum {
	REGISTER_BX = 3,
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_IP = 16, /* in a rule, the return address */
	REGISTER_COUNT = 17,
};

/* Where each register is in the ucontext of a signal. */
#define SIGNAL_CONTEXT_OFFSETS \
	{ \
		144, 136, 152, 128, 112, 104, 120, 160, 40, 48, 56, 64, 72, 80, 88, 96, 168 \
	}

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
