/*
 * The names that outputs show, as printable text. Most viewers know a function by its name alone,
 * so each also has a name that sets it apart from its namesakes, such as "helper [parse.c]".
 * Equal texts from one Names are one pointer.
 */
#pragma once

#include "converter/profile/profile.h"

#define NO_STACK_NAME "[no stack]"

typedef struct {
	const char *plain;
	const char *distinct; /* the plain one, unless there are namesakes */
} FunctionName;

typedef struct {
	FunctionName *functions; /* by FunctionId; filled in for those that a sample uses */
	StringId *files;         /* by FunctionId: its file, spelled as its lines spell it */
	GStringChunk *texts;
} Names;

Names *names_new(const Profile *profile);
void names_free(Names *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, names_free)

/* The printable form of any text. It lives as long as `names`. */
const char *names_add(Names *names, const char *text);

/* The file of the frame's line. */
StringId names_file_of(const Names *names, const Profile *profile, Frame frame);

/* What follows the last slash. */
const char *names_base(const char *path);
