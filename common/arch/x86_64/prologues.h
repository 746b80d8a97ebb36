/* Tells from how functions begin whether code keeps frame pointers, without following it. */
#pragma once

#include "common/arch/code.h"
#include "common/base/cursor.h"

/* Whether every function that reaches into this code seems to keep one. It is aligned to 16. */
bool prologues_are_framed(Cursor code, PrologueSearch *search);
