/* A folder as an input: the traces and rings below it, whatever their names. */
#pragma once

#include "converter/import/shared/input.h"

typedef struct {
	/* Gets each open, with the folder's options. */
	bool (*trace)(Input *input, void *context, GError **error);
	/* For a file that is named as a trace and is none. The phrase names it. */
	void (*damage)(const char *phrase, void *context);
	/* Once at the end, if files that are no traces were passed over. */
	void (*note)(const char *text, void *context);
	void *context;
	/* Before a file is opened: true if it is a trace, and has been dealt with. May be NULL. */
	bool (*skip)(const char *path, void *context);
} FolderVisitor;

bool input_is_folder(const Input *input);

/* Goes by name, in the order of bytes, and comes to each file once. It is an error to find none. */
bool folder_visit_traces(const Input *folder, const FolderVisitor *visitor, GError **error);
