/* Which processes the user asked for, and whether they have ended. */
#pragma once

#include "agent/process/event.h"
#include "agent/process/pid_set.h"

typedef enum { TARGET_PIDS, TARGET_COMMAND, TARGET_NAME, TARGET_CGROUP, TARGET_ALL } TargetKind;

typedef struct {
	TargetKind kind;
	GArray *pids; /* of pid_t */
	char **command;
	const char *name; /* a glob */
	const char *cgroup;
	bool no_children;
	bool is_for_a_moment; /* so no later process matters */
} TargetOptions;

typedef struct Target Target;

/* Checks that the target can be profiled. `command_pid` is for TARGET_COMMAND. */
Target *target_new(const TargetOptions *options, pid_t command_pid, GError **error);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/* Puts the target's present processes into the set, and gives their PIDs: descendants last. */
GArray *target_list(const Target *target, const PidSet *set);

/* Keeps the set up to date where the kernel cannot: it knows forks, and a name while it lasts. */
void target_observe(Target *target, const PidSet *set, const ProcessEvent *event);

/* The costly part of that, which can wait. */
void target_catch_up(Target *target, const PidSet *set);

/* Whether a process with this name is no target any more, though the kernel has sampled it. */
bool target_has_left(const Target *target, const PidSet *set, pid_t pid, const char *name);

/* A new phrase if the target has ended and left descendants behind, or else NULL. */
char *target_explain_end(const Target *target, const PidSet *set);

/* Readable when a process has ended. */
int target_fd(const Target *target);

/* Never true for a name, a cgroup or the whole host, whose processes may come back. */
bool target_has_ended(Target *target);
