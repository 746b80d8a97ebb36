#include "common/arch/x86_64/go_entry.h"

#include "common/arch/x86_64/decode.h"

enum { MAX_CHECK_INSTRUCTIONS = 8, MAX_GROWTH_INSTRUCTIONS = 64 };

/* Steps over one instruction. */
static Instruction next_instruction(const ElfImage *image, uint64_t *address)
{
	uint8_t bytes[16];
	Instruction instruction = instruction_decode(
		cursor_over(bytes, elf_image_read_loaded(image, *address, bytes, sizeof bytes)));

	*address += instruction.size;
	return instruction;
}

/* Whether this is the code that saves the arguments, calls the runtime and goes back. */
static bool grows_stack(const ElfImage *image, uint64_t address, uint64_t entry)
{
	bool has_called = false;

	for (int i = 0; i < MAX_GROWTH_INSTRUCTIONS; i++) {
		Instruction instruction = next_instruction(image, &address);

		has_called |= instruction.operation == OP_CALL;
		if (instruction.operation == OP_BRANCH || instruction.operation >= OP_JUMP)
			return has_called && instruction.operation == OP_JUMP &&
			       address + instruction.value == entry;
	}
	return false;
}

uint64_t go_entry_after_stack_check(const ElfImage *image, uint64_t entry)
{
	uint64_t address = entry, after_check = entry;

	for (int i = 0; i < MAX_CHECK_INSTRUCTIONS; i++) {
		Instruction instruction = next_instruction(image, &address);

		if (instruction.operation == OP_BRANCH &&
		    grows_stack(image, address + instruction.value, entry))
			after_check = address;
		else if (instruction.operation != OP_PLAIN && instruction.operation != OP_PADDING)
			break;
	}
	return after_check;
}
