/* How Go spells its versions and its functions. */
#pragma once

/* The 19 of the first "go1.19" in the text, or 0. NULL has none. */
unsigned go_minor_version(const char *text);

/* A new string: what the runtime's table of that version, and so pprof, calls the function. */
char *go_name_as_in_table(const char *name, unsigned minor_version);
