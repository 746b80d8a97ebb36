/* What is particular to one runtime's perf map or jitdump, and to the flags that it needs. */
#pragma once

#include "agent/runtime/perf_map/jit_advice.h"
#include "agent/runtime/runtime.h"
#include "common/jit/names.h"

/* Each pointer may be NULL. */
typedef struct JitDialect {
	/*
	 * A regular expression for an argument or a variable that gives, or may give, the flag that
	 * its stacks need. A flag that makes a perf map is not meant: the map tells of that.
	 */
	const char *stack_flag;

	/* Whether this name, of code inside a file, should stand in for a stripped symbol. */
	bool (*names_file_code)(const JitCode *code, JitFacts *facts);

	/* Makes the stack whole if its outermost frame is the runtime's own root. */
	void (*end_at_root)(const JitCode *outermost, MixedStack *stack);

	void (*advise)(JitAdvisor *advisor, const JitFacts *facts);
} JitDialect;

/* That of the first runtime's file that the process has mapped, or else one that does nothing. */
const JitDialect *jit_dialect_of(const Process *process);

/* Whether it is known to run without that flag. False if it has options that cannot be seen. */
bool jit_dialect_lacks_stack_flag(const JitDialect *dialect, pid_t pid);
