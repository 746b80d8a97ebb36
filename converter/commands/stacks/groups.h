/* The threads and tasks of a moment, in groups that have the same state and stack. */
#pragma once

#include "converter/wording/names.h"

/* Texts are printable, belong to the groups' Names, and are "" if unknown. */
typedef struct {
	const char *function;
	const char *file;
	const char *module;
	uint32_t line;
	uint32_t start_line; /* of the function, only if there is no `line` */
	uint32_t is_inlined;
	uint32_t is_kernel;
} ShownFrame;

typedef struct {
	uint32_t pid;
	uint32_t tid; /* 0 for tasks */
	const char *process;
	const char *name; /* of the thread, or of a task that has one */
	LabelSetId labels;
	uint64_t count; /* 1 for a thread */
} Member;

typedef struct {
	uint64_t count;
	bool are_tasks;
	const char *state;
	const char *remark;     /* such as why there is no stack */
	const char *truncation; /* why the stack ends early */
	GArray *frames;         /* of ShownFrame, innermost first */
	GArray *members;        /* of Member, by PID and TID */
} Group;

typedef struct {
	const Profile *profile;
	Names *names;
	GPtrArray *all; /* of Group, the largest first */
} Groups;

/* Of the kernel's frames, only the innermost is kept, unless `with_kernel` or there are no others.
 */
void groups_init(Groups *groups, const Profile *profile, bool with_kernel);
void groups_clear(Groups *groups);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Groups, groups_clear)

/* Whether a label is one that the program has set, or the user. */
bool group_label_is_own(const char *key);
