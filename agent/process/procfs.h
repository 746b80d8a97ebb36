/* What /proc says about a process. */
#pragma once

#include "agent/process/event.h"

typedef void (*RangeVisitor)(void *context, const MappedRange *range);

/* Visits the executable mappings of the process that has this thread. Sets errno if it fails. */
bool procfs_read_mappings(pid_t tid, RangeVisitor visit, void *context);

/* Likewise, with those of data too. */
bool procfs_read_all_mappings(pid_t tid, RangeVisitor visit, void *context);

/* Where the kernel has put the main program's code, whatever is there now. */
void procfs_program_code(pid_t tid, uint64_t *start, uint64_t *end);

/*
 * A thread that still has the process's memory, which the main thread gives up if it exits. Or 0.
 */
pid_t procfs_live_thread(pid_t pid);

/* The path of the main program, or NULL. */
char *procfs_executable(pid_t tid);

/* A number from /proc/PID/status, such as "Tgid" or "VmHWM", or -1. */
int64_t procfs_status_field(pid_t pid, const char *name);

/* The process's resident size. 0 if it has ended. */
uint64_t procfs_resident_kib(pid_t pid);

/* False if the process exists and the agent may not read its mappings. */
bool procfs_may_inspect(pid_t pid);

/* The PIDs of all processes. */
GArray *procfs_list_processes(void);

/* The name that the kernel keeps, of 15 bytes at most, or NULL. */
char *procfs_name(pid_t pid);

/* The file name of the program or script that was cut to `name`, or NULL. */
char *procfs_full_name(pid_t pid, const char *name);

/* Whether its arguments or its environment hold any of these texts, which end with NULL. */
bool procfs_was_given_any(pid_t pid, const char *const *texts);

/* Whether it has one, or asks the C library for one in the programs that it runs. */
bool procfs_may_have_shadow_stack(pid_t pid);

/* Whether the process that has this PID now had it at that monotonic time. */
bool procfs_started_before(pid_t pid, int64_t time_ns);

/* 0 if it has none, or has ended. */
pid_t procfs_parent(pid_t pid);

/* Appends their PIDs. False if this kernel does not list them. */
bool procfs_add_children(pid_t pid, GArray *pids);

/* How far its monotonic clock is ahead of the host's, in a time namespace. */
int64_t procfs_clock_offset_ns(pid_t pid);

/* How long the thread has run or waited for a CPU, or -1. */
int64_t procfs_runnable_ns(pid_t tid);
