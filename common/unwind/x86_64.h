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
