/* Tells from how functions begin whether code keeps frame pointers, without following it. */
#pragma once

#include "common/base/cursor.h"

typedef enum { PROLOGUE_NONE, PROLOGUE_FRAMED, PROLOGUE_UNFRAMED } Prologue;

/* What the code so far has shown. It begins as zeros. */
typedef struct {
	Prologue last;
	bool is_at_function;
} PrologueSearch;

/* Whether every function that reaches into this code seems to keep one. It is aligned to 16. */
bool prologues_are_framed(Cursor code, PrologueSearch *search);
