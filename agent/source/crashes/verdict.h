/* What the kernel's report of an exit amounts to. */
#pragma once

#include "agent/process/process_table.h"
#include "bpf/source/crashes/shared.h"

/* `process` may be NULL. */
bool crash_is_real(const struct crash_report *report, const Process *process);

/* A new phrase, such as "was killed by SIGSEGV". */
char *crash_describe(const struct crash_report *report);
