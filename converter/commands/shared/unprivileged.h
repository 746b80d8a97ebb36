/* A verb that needs root for the agent parses the target's files without root's rights. */
#pragma once

#include "converter/symbols/places.h"
#include "converter/symbols/symbolize.h"

/* Gives them up for good. `places` then has a deputy for the files that only root can open. */
bool unprivileged_begin(const SymbolOptions *symbols, Places *places, GError **error);
