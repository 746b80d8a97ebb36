/* The registers of x86-64 by their DWARF numbers. The BPF programs include this too. */
#pragma once

enum {
	REGISTER_AX = 0,
	REGISTER_DX = 1,
	REGISTER_CX = 2,
	REGISTER_BX = 3,
	REGISTER_SI = 4,
	REGISTER_DI = 5,
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_R10 = 10,
	REGISTER_R13 = 13,
	REGISTER_IP = 16,
	REGISTER_COUNT = 17,

	REGISTER_FP = REGISTER_BP,
	REGISTER_SPARE = REGISTER_BX, /* the dynamic linker's resolver keeps its CFA there */
	HAS_LINK_REGISTER = 0,
};
