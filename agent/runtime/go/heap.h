/* Reads the heap profile that a Go program keeps of itself. */
#pragma once

#include "agent/runtime/go/program.h"

/* For a build whose heap's variables were found. */
HeapReader *go_heap_open(const RuntimeHost *host, const GoProgram *program, const Process *process);
