#include "common/arch/x86_64/go.h"

#include "common/arch/x86_64/decode.h"
#include "common/arch/x86_64/encoding.h"
#include "common/arch/x86_64/registers.h"
#include "common/arch/x86_64/rules.h"

enum { WORD = 8 };

static UnwindRule rule_of(GoFrameKind kind, int32_t depth)
{
	UnwindRule rule = x86_64_first_rule();

	/* Up to Go 1.20 a switch has no frame, so this passes over its caller. */
	if (kind == GO_FRAME_DISPLACED || kind == GO_FRAME_AWAY) {
		rule = x86_64_frame_pointer_rule();
		rule.kind = RULE_STACK_SWITCH;
		return rule;
	}
	if (kind == GO_FRAME_INJECTED)
		rule.kind = RULE_SIGNAL;
	rule.cfa.offset += depth;
	if (depth)
		rule.registers[REGISTER_BP] = formula_saved_at(BASE_CFA, -2 * WORD);
	return rule;
}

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

static bool read_offsets(const GoSamples *samples, GoOffsets *offsets)
{
	*offsets = (GoOffsets){ 0 };
	return read_system_stack(samples->system_stack.bytes, samples->system_stack.address,
	                         offsets) &&
	       (!samples->set_labels.bytes.size ||
	        read_set_labels(samples->set_labels.bytes, offsets));
}

static bool next_access(GoSample *sample, GoAccess *access)
{
	enum { STORE = 0x89, LOAD = 0x8b };
	Encoding encoding;

	for (Cursor next; (next = next_instruction(&sample->bytes)).size;) {
		if (!encoding_read(next, &encoding) || encoding.operand != CODE_IP)
			continue;
		*access = (GoAccess){
			.address = sample->address + sample->bytes.position + encoding.displacement,
			.use = encoding.opcode == LOAD    ? GO_LOADS
			       : encoding.opcode == STORE ? GO_STORES
			                                  : GO_POINTS,
			.size = encoding.rex & REX_W ? WORD
			        : encoding.is_16_bit ? 2
			                             : 4,
		};
		return true;
	}
	return false;
}

const GoArch x86_64_go = {
	.quantum = 1,
	.goroutine_register = NO_REGISTER,
	.scratch_register = NO_REGISTER,
	.callback_size = 5 * WORD,
	.framed_switch_minor = 21,
	.entry_names = (const char *const[]){ "_rt0_amd64", "_rt0_amd64_linux", NULL },
	.signal_return_names =
		(const char *const[]){ "runtime.sigreturn", "runtime.sigreturn__sigaction", NULL },
	.rule = rule_of,
	.read_offsets = read_offsets,
	.next_access = next_access,
};
