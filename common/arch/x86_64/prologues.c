#include "common/arch/x86_64/prologues.h"

#include <endian.h>
#include <string.h>

enum { FUNCTION_ALIGNMENT = 16 };
enum { PUSH_AX = 0x50, PUSH_BX = 0x53, PUSH_BP = 0x55, REX_B = 0x41 };
enum { POP_BX = 0x5b, POP_LAST = 0x5f, NOP = 0x90, RETURN = 0xc3, LEAVE = 0xc9, TRAP = 0xcc };

/* Whether these bytes, the latest in the lowest place, end in padding or in a return. */
static bool ends_function(uint64_t bytes)
{
	uint8_t before_last = bytes >> 8;

	if ((uint8_t)bytes == RETURN)
		return (before_last >= POP_BX && before_last <= POP_LAST) || before_last == LEAVE;
	if ((uint8_t)bytes == TRAP || (uint8_t)bytes == NOP)
		return before_last == RETURN || before_last == (uint8_t)bytes ||
		       (uint16_t)bytes == 0x6690;
	/* The longer forms of nop. */
	return (bytes & 0xffffff) == 0x0f1f00 || (uint32_t)bytes == 0x0f1f4000 ||
	       (uint32_t)bytes == 0x1f440000 || (bytes & 0xffffffffffff) == 0x1f8000000000 ||
	       (bytes & 0xffffffffffffff) == 0x1f840000000000;
}

/* mov %rsp, %rbp, in either encoding. GCC puts other instructions between the push and this. */
static bool sets_frame_pointer(const uint8_t *code, size_t size)
{
	for (size_t i = 0; i + 3 <= size; i++)
		if (!memcmp(code + i, "\x48\x89\xe5", 3) || !memcmp(code + i, "\x48\x8b\xec", 3))
			return true;
	return false;
}

/* Loops are aligned like functions, but do not begin by moving the stack pointer. */
static Prologue classify(const uint8_t *code, size_t size)
{
	if (!memcmp(code, "\xf3\x0f\x1e\xfa", 4)) { /* endbr64 */
		code += 4;
		size -= 4;
	}
	if (code[0] == PUSH_BP)
		return sets_frame_pointer(code, size) ? PROLOGUE_FRAMED : PROLOGUE_UNFRAMED;
	bool pushes = code[0] == PUSH_AX || code[0] == PUSH_BX ||
	              (code[0] == REX_B && (code[1] & 0xfc) == 0x54); /* r12 to r15 */
	bool subtracts = !memcmp(code, "\x48\x83\xec", 3) || !memcmp(code, "\x48\x81\xec", 3);
	bool realigns = !memcmp(code, "\x4c\x8d\x54\x24\x08", 5); /* lea 8(%rsp), %r10 */

	return pushes || subtracts || realigns ? PROLOGUE_UNFRAMED : PROLOGUE_NONE;
}

bool prologues_are_framed(Cursor code, PrologueSearch *search)
{
	bool all_are = search->last == PROLOGUE_FRAMED;

	for (const uint8_t *piece; (piece = cursor_bytes(&code, FUNCTION_ALIGNMENT));) {
		Prologue prologue = search->is_at_function ? classify(piece, FUNCTION_ALIGNMENT)
		                                           : PROLOGUE_NONE;
		uint64_t end;

		if (prologue != PROLOGUE_NONE)
			search->last = prologue;
		all_are &= prologue != PROLOGUE_UNFRAMED;
		memcpy(&end, piece + FUNCTION_ALIGNMENT - sizeof end, sizeof end);
		search->is_at_function = ends_function(be64toh(end));
	}
	return all_are;
}
