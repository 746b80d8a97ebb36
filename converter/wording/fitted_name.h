/* A function's name in the room that there is. web/svg/labels.js does the same. */
#pragma once

/*
 * A copy of the printable `label` in at most `columns`, with "…" for what is left out. A qualified
 * name loses first what is in its brackets, then its start, and its method's name last.
 */
char *fitted_name(const char *label, int columns);
