#include "common/arch/x86_64/go.h"

#include "common/arch/x86_64/decode.h"

/* Gives an empty cursor at the end. */
static Cursor next_instruction(Cursor *code)
{
	Instruction instruction = instruction_decode(*code);

	return instruction.operation == OP_INVALID ? (Cursor){ 0 }
	                                           : cursor_slice(code, instruction.size);
}

/* Whether it is these bytes, and then a signed number of `size` bytes. */
static bool has_form(Cursor instruction, const char *bytes, size_t size, int64_t *number)
{
	const void *start = cursor_bytes(&instruction, strlen(bytes));

	if (!start || memcmp(start, bytes, strlen(bytes)) != 0 ||
	    cursor_remaining(&instruction) != size)
		return false;
	*number = size == 1 ? (int8_t)cursor_u8(&instruction) : (int32_t)cursor_u32(&instruction);
	return true;
}

/* It loads the goroutine into rax and its thread into rbx, and compares one with the other's. */
static bool read_system_stack(Cursor code, uint64_t address, GoOffsets *offsets)
{
	int64_t number;

	for (Cursor next; (next = next_instruction(&code)).size;) {
		/* mov %fs:N, %rax; or the first of mov $N, %rcx; mov %fs:(%rcx), %rax */
		if (has_form(next, "\x64\x48\x8b\x04\x25", 4, &number) ||
		    has_form(next, "\x48\xc7\xc1", 4, &number))
			offsets->goroutine = number;
		else if (has_form(next, "\x48\x8b\x0d", 4, &number)) /* mov N(%rip), %rcx */
			offsets->goroutine_slot = address + code.position + number;
		else if (has_form(next, "\x48\x8b\x58", 1, &number)) /* mov N(%rax), %rbx */
			offsets->goroutine_thread = number;
		else if (has_form(next, "\x48\x3b\x83", 4, &number)) { /* cmp N(%rbx), %rax */
			offsets->thread_goroutine = number;
			return !offsets->goroutine != !offsets->goroutine_slot &&
			       offsets->goroutine_thread && number > 0;
		}
	}
	return false;
}

/* Its only store of a register so far into an object is that of the labels. */
static bool read_set_labels(Cursor code, GoOffsets *offsets)
{
	enum { WIDE = 0x48, STORE = 0x89, FAR = 0x80, SIZE = 7 };

	for (Cursor next; (next = next_instruction(&code)).size;) {
		if (next.size != SIZE || (cursor_u8(&next) & 0xf8) != WIDE ||
		    cursor_u8(&next) != STORE || (cursor_u8(&next) & 0xc0) != FAR)
			continue;
		uint32_t offset = cursor_u32(&next);

		if (offsets->goroutine_labels && offsets->goroutine_labels != offset)
			return false;
		offsets->goroutine_labels = offset;
	}
	return (int32_t)offsets->goroutine_labels > 0;
}

bool x86_64_go_offsets(Cursor system_stack, uint64_t address, Cursor set_labels, GoOffsets *offsets)
{
	*offsets = (GoOffsets){ 0 };
	return read_system_stack(system_stack, address, offsets) &&
	       (!set_labels.size || read_set_labels(set_labels, offsets));
}
