/* Imports stacktap's own traces. */
#pragma once

#include "converter/import/stk/samples.h"

/* The visitor adds one file to the profile. `name` must outlive the import. */
TraceVisitor stk_import_begin(StkImport *import, Profile *profile, const char *name);
void stk_import_end(StkImport *import);
