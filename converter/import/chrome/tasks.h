/* The processes and threads of a Chrome trace, whose names may come after their events. */
#pragma once

#include "converter/profile/profile.h"

/* Some writers put names where the numbers belong, so both are kept as text. */
typedef struct {
	StringId pid;
	StringId tid; /* 0 for the process itself */
} Task;

typedef struct {
	Profile *profile;
	Interner ids;
	GHashTable *names;
} Tasks;

void tasks_init(Tasks *tasks, Profile *profile);
void tasks_clear(Tasks *tasks);

/* Gives the number that stands for it until the file has been read. */
uint32_t tasks_add(Tasks *tasks, Task task);

/* For an event of phase M that is called `what`. */
void tasks_take_metadata(Tasks *tasks, Task task, const char *what, StringId name);

/* A new array, by those numbers. */
ThreadId *tasks_resolve(const Tasks *tasks);
