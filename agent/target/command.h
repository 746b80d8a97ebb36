/* The program that `-- COMMAND` runs. It is held before its exec until sampling has begun. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Command Command;

/*
 * Under sudo it becomes the calling user's. With `spare_stdout` it writes to stderr in its place.
 */
Command *command_new(char *const *arguments, bool spare_stdout, GError **error);

/* A command that was never released ends; any other is left running. */
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

pid_t command_pid(const Command *command);
bool command_release(Command *command, GError **error);

/* Waits for it to end, and gives its status as a shell would. */
int command_reap(const Command *command);
