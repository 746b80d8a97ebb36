/* The registers that unwinding deals with, by their DWARF numbers. */
#pragma once

enum {
	REGISTER_BX = 3,
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_IP = 16, /* in a rule, the return address */
	REGISTER_COUNT = 17,
};
