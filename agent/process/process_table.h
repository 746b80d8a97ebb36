/*
 * The target processes and their code, as they were at one moment. The moment only moves forward,
 * so each sample meets the mappings of its own time however late the agent is.
 */
#pragma once

#include "agent/process/address_space.h"
#include "agent/process/pid_set.h"
#include "agent/process/remains.h"

typedef struct {
	pid_t pid;
	int64_t known_since_ns;
	pid_t parent_pid; /* 0 if unknown */
	AddressSpace space;
	uint64_t image; /* the kernel's name for this run of this program; 0 before a sample */
	int64_t stale_until_ns; /* until then the kernel took replaced code for the old one */
	unsigned thread_count;  /* 0 if unknown */
	Remains *remains;       /* NULL unless it has had a fault */
	bool lost_a_thread;
	bool is_gone;
	bool has_unread_code;
	bool is_fork;           /* it still runs its parent's program */
	bool awaits_executable; /* the first file mapped after exec is the main program */
	bool is_launcher;       /* the agent's own child, before it becomes the command */
} Process;

typedef struct {
	ModuleTable *modules;
	EventQueue *events;
	const PidSet *targets;
	bool follows_children;

	/* Called when what was known about a process's code stops being true. */
	void (*forget_code)(void *context, pid_t pid);
	/* Called for each event of any process, before it is applied. */
	void (*observe)(void *context, const ProcessEvent *event);
	void *context;
} ProcessTableConfig;

typedef struct ProcessTable ProcessTable;

ProcessTable *process_table_new(const ProcessTableConfig *config);
void process_table_free(ProcessTable *table);

/* While it is, no process and no file is read. What was passed over is read when it is needed. */
void process_table_set_frugal(ProcessTable *table, bool is_frugal);

/* Applies the events up to that time, and tells whether any concerned a target. */
bool process_table_advance(ProcessTable *table, int64_t time_ns);

/* The process, if it is known. */
Process *process_table_find(const ProcessTable *table, pid_t pid);

/*
 * The process, which is read from /proc if it is new. NULL if its mappings at the table's moment
 * cannot be known. `image` may be 0.
 */
Process *process_table_track(ProcessTable *table, pid_t pid, uint64_t image);

/*
 * Call it for an address at which code runs or has run. If that is in an unexamined mapping, finds
 * out whose code it is. True if a file's was found, and so the process's mappings have changed.
 */
bool process_table_examine(ProcessTable *table, pid_t pid, uint64_t address);

/* A new list of all that are known. */
GList *process_table_list(const ProcessTable *table);

/* Forgets the processes that have ended. Call it when no sample is waiting. */
void process_table_sweep(ProcessTable *table);
