/* What `convert` refuses when an output is a trace. */
#pragma once

#include "converter/commands/shared/outputs.h"
#include "converter/commands/shared/profile_options.h"

/* After outputs_plan(). Fails for an option or an input that a trace could not honour. */
bool slicing_check(const Invocation *call, const ProfileOptions *options, const Outputs *outputs,
                   GError **error);
