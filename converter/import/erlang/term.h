/* Erlang's external term format. A term of the wrong kind fails the cursor. */
#pragma once

#include <glib.h>

#include "common/base/cursor.h"

enum { ERLANG_TERM_VERSION = 131, ERLANG_COMPRESSED = 80, ERLANG_ATOM_SIZE = 1024 };

/* Steps over the version. If the term is compressed, the cursor moves into what this gives. */
void *erlang_term_open(Cursor *term);

/* Steps over whole terms of any kind. */
void erlang_term_skip(Cursor *term, uint64_t count);

/* Steps into a short tuple and gives its size. At another term it stays, and gives 0. */
unsigned erlang_term_enter_tuple(Cursor *term);

/* Gives it as UTF-8, in ERLANG_ATOM_SIZE bytes. */
void erlang_term_atom(Cursor *term, char *text);

int64_t erlang_term_integer(Cursor *term);

/* The length of a list, or else an integer. The cursor is of no use afterwards. */
int64_t erlang_term_length_or_integer(Cursor *term);

/* The two numbers in <0.ID.SERIAL>. */
void erlang_term_pid(Cursor *term, uint32_t *id, uint32_t *serial);
