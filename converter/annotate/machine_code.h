/* A module's machine code, from a file of the very build that ran. */
#pragma once

#include "converter/annotate/disassembler.h"
#include "converter/profile/profile.h"
#include "converter/symbols/places.h"

typedef struct MachineCode MachineCode;

typedef struct {
	Instruction instruction;
	GArray *frames; /* of FrameId: its function, and those that are inlined there */
} PlacedInstruction;

/* The error says how to supply the file. */
MachineCode *machine_code_open(Profile *profile, ModuleId id, const Places *places, GError **error);
void machine_code_free(MachineCode *code);

/* Where a frame's address is in the file's own address space. */
uint64_t machine_code_address(const MachineCode *code, uint64_t of_frame);

/*
 * A new array of PlacedInstruction, ascending: all of each function that has one of these
 * addresses, which are the file's own and ascend. Their frames are added to the profile.
 */
GArray *machine_code_read_around(MachineCode *code, const GArray *addresses);

/* A new text such as "parse" or "parse+0x1c", or NULL. */
char *machine_code_name_of(const MachineCode *code, uint64_t address);
