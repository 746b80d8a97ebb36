/* What /proc says about a process. */
#pragma once

#include "agent/process/event.h"

typedef void (*RangeVisitor)(void *context, const MappedRange *range);

/* Visits the executable mappings of the process that has this thread. Sets errno if it fails. */
bool procfs_read_mappings(pid_t tid, RangeVisitor visit, void *context);

/* A thread that still has the process's memory, which the main thread gives up if it exits. Or 0. */
pid_t procfs_live_thread(pid_t pid);

/* The path of the main program, or NULL. */
char *procfs_executable(pid_t tid);

/* A number from /proc/PID/status, such as "Tgid" or "VmHWM", or -1. */
int64_t procfs_status_field(pid_t pid, const char *name);
