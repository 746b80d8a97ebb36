/* MiniDebugInfo: the symbols of static functions, kept in a stripped file as a packed ELF file. */
#pragma once

#include "converter/symbols/file_search.h"

/* NULL, with no error, if the file has none. */
ElfImage *mini_debug_info_open(const FoundFile *file, GError **error);
