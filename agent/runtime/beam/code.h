/* What is known of the Erlang functions that samples have met. It is read when first needed. */
#pragma once

#include "agent/runtime/beam/emulator.h"
#include "agent/runtime/runtime.h"

/* The way to an emulator, for one sample or one listing of its processes. */
typedef struct {
	const Process *process;
	int64_t time_ns;
	const BeamEmulator *emulator;
	const HostModule *file;
	RuntimeFunctions *functions;
	uint64_t code_stamp;
	ProcessMemory memory;
} BeamReader;

/* What a frame's function is doing there. */
typedef struct {
	RuntimeFunction *function;
	uint32_t line;
	uint32_t slots;           /* the size of its frame, in words */
	RuntimeFunction *builtin; /* that it is calling, or NULL */
} BeamSite;

/* A function that cannot be read any more has no name. */
BeamSite beam_code_find_site(BeamReader *reader, const struct beam_frame *frame);

/*
 * Whether the built-in function that it calls needs a frame above `callee`, which may be NULL. One
 * that is traced is called through its stub in Erlang.
 */
static inline bool beam_site_shows_builtin(BeamSite site, const RuntimeFunction *callee)
{
	return site.builtin && !(callee && g_str_equal(callee->name, site.builtin->name));
}

/* As in Erlang's own stack traces, a function that calls itself is shown once. */
static inline bool beam_site_shows_function(BeamSite site, const RuntimeFunction *callee)
{
	return site.function != callee || site.builtin;
}

/* A new value for the label `task`, or NULL. `name` is an atom, or 0. */
char *beam_code_task_label(BeamReader *reader, uint64_t pid, uint64_t name);

/* Where the C function at that address has its caller's value of BeamArch's `stack_register`. */
Formula beam_code_find_saved_top(const BeamReader *reader, uint64_t address);
