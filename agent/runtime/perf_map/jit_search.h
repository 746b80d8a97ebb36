/* Finds the perf map and the jitdump of a process, and refuses what it did not write itself. */
#pragma once

#include "agent/process/process_table.h"
#include "agent/runtime/perf_map/jit_file.h"

typedef enum {
	JIT_FOUND,
	JIT_ABSENT,
	JIT_NOT_PERMITTED,
	JIT_NOT_A_FILE,
	JIT_OTHER_OWNER,
	JIT_LEFT_OVER, /* from an earlier process with that PID */
} JitFinding;

enum { JIT_USER_IDS = 4 };

/* It is filled in while the process lives, and still serves just after its end. */
typedef struct {
	int folder; /* the process's /tmp, or -1 */
	bool is_forbidden;
	pid_t own_pid; /* as the process sees it */
	uid_t users[JIT_USER_IDS];
} JitSearch;

void jit_search_init(JitSearch *search, pid_t pid);
void jit_search_clear(JitSearch *search);

/* These open the file that is there now, unless it is the one that is open. */
JitFinding jit_search_perf_map(JitSearch *search, const Process *process, JitFile *file);
JitFinding jit_search_dump(JitSearch *search, const Process *process, JitFile *file);
