/*
 * All that the agent and the converter know of a processor. It is chosen at run time, since the
 * converter reads recordings of any.
 *
 * A new processor is a folder here that fills in every field of an Arch, and a row in arches.c. For
 * the agent it also needs a folder in bpf/arch/, whose arch.h has that list. An Arch sees only
 * bytes and numbers, never a file or a process, and none of them can be trusted.
 */
#pragma once

#include "common/arch/code.h"
#include "common/arch/effect.h"
#include "common/arch/leaf.h"
#include "common/arch/rule.h"
#include "common/base/cursor.h"

typedef struct {
	const char *name;     /* as uname gives it */
	uint16_t elf_machine; /* an EM_ constant */

	/* Registers have DWARF's numbers, and are named by their roles everywhere else. */
	uint8_t register_count; /* at most MAX_REGISTERS */
	uint8_t sp;
	uint8_t fp;
	uint8_t ip;    /* in a rule, the return address */
	uint8_t spare; /* the one more that the kernel tracks, as some CFAs depend on it */
	/*
	 * Where a call leaves the return address, or NO_REGISTER if it pushes it. It is then also
	 * the spare one, a caller has it only above a signal frame, and return addresses may be
	 * signed.
	 */
	uint8_t link;
	uint8_t return_column; /* where call-frame information has the return address */
	uint64_t callee_saved; /* a bit for each register that a call leaves as it is */
	/* By bit of perf's sample_regs_user: the register, or NO_REGISTER. */
	const uint8_t *perf_registers;
	uint8_t perf_register_count;

	/* At a function's first instruction, of kind RULE_CALL. */
	UnwindRule (*first_rule)(void);
	/* In a function that has set up its frame pointer, of kind RULE_FRAME_POINTER. */
	UnwindRule (*frame_pointer_rule)(void);
	/*
	 * The caller's stack pointer if the leaf may have no frame at this moment, or 0. Unless it
	 * `is_sure`, what lies on top of the stack, or in the link register, may have been left by
	 * an earlier call. With a link register it is only a lower bound.
	 */
	__u64 (*frameless_cfa)(const struct leaf_view *leaf, bool *is_sure);

	/* The instruction at the cursor, which is loaded at `address`. */
	CodeStep (*decode)(Cursor code, uint64_t address);
	/* What it does to the stack pointer, apart from calls, pushes and pops. */
	StackWrite (*stack_write)(Cursor code);
	Effect (*effect)(Cursor code);
	/* A bit for each of 64 bytes that can be a call's last. MAX_CALL_SIZE more come before. */
	uint64_t (*find_call_ends)(Cursor code);
	/* Whether every kernel can run it under a uprobe. NULL if each refuses what it cannot. */
	bool (*can_be_probed)(Cursor code);
	/*
	 * A new array with the shape at each byte, from the machine code alone. It must know the
	 * return from a signal. `entry` is the position of the program's entry point, if it is
	 * there.
	 */
	FrameShape *(*find_shapes)(Cursor code, uint64_t entry);
	/* The same for V8's built-in functions, which are loaded at `address`. */
	FrameShape *(*find_v8_shapes)(Cursor code, uint64_t address);
	UnwindRule (*shape_rule)(FrameShape shape);
	/* Whether every function that reaches into this page seems to keep a frame pointer. */
	bool (*prologues_are_framed)(Cursor page, PrologueSearch *search);

	/*
	 * Moves past the stub of a procedure linkage table that is loaded at `address`, or past
	 * what is none. Gives the slot that it jumps through, or 0.
	 */
	uint64_t (*stub_slot)(Cursor *stubs, uint64_t address);

	const struct ProbeArch *probing; /* see probing.h */
	const struct GoArch *go;         /* see go.h */
	const struct BeamArch *beam;     /* see beam.h */
	const struct V8Arch *v8;         /* see v8.h */
} Arch;

/* These give NULL for a processor that has no row. */
const Arch *arch_by_elf_machine(uint16_t machine);
const Arch *arch_by_name(const char *name);
const Arch *arch_host(void);
