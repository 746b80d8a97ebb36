/* A function's source with the cost of each line, and of the lines that are inlined there. */
#pragma once

#include "converter/annotate/sheet.h"

bool line_listing_has_lines(const Spot *function);

/* Of the function's lines in that file. Any remark becomes a warning. */
Source line_listing_source(const Sheet *sheet, StringId file);

/* Prints nothing for a function that has neither a line nor a file. */
void line_listing_print(const Sheet *sheet);
