/* The two forms of `stacktap stacks`. Both write to standard output. */
#pragma once

#include "converter/commands/stacks/groups.h"

/* Names at most `limit` members of a group, or all for 0. True if it has left some out. */
bool stacks_print_text(const Groups *groups, guint64 limit);

void stacks_print_json(const Groups *groups);
