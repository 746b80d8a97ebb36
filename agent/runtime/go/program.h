/* Go's runtime in one process. */
#pragma once

#include "agent/runtime/go/build.h"
#include "agent/runtime/runtime.h"
#include "bpf/runtime/go/shared.h"

/* From this release, what a goroutine saves of its registers is a word shorter. */
enum { GO_SHORTER_STATE_MINOR = 25 };

typedef struct {
	const Mapping *mapping;
	const GoBuild *build;
	uint64_t bias;
} GoProgram;

static inline bool go_program_is_in(const GoProgram *program, GoCodeKind kind, uint64_t address)
{
	GoCode code = program->build->code[kind];

	return address - program->bias - code.start < code.size;
}

/* For a build that is GO_KNOWN. */
struct go_layout go_program_layout(const GoProgram *program);

/* Opens the module of that mapping if it was closed as idle. Its frames cannot be named else. */
void go_wake_module(ModuleTable *modules, const Process *process, const Mapping *mapping);
