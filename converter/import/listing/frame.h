/*
 * A frame, as the tracers print it. A name may hold any character, so its end is known only by an
 * offset, and by what may follow one:
 *
 *	f(int, char)+12                       bpftrace
 *	[inlined] f+12@/src/f.c:7             with debug information
 *	55d0c0de f+12 (/usr/bin/app)          its perf mode; in raw mode only the address
 *	f, f_[k], 55d0c0de f+0xc              bcc
 *	#3  0x55d0c0de f+0xc (/bin/app+0x2c)  libbpf-tools -v
 *	3 [<55d0c0de>] f+0xc [app]            memleak
 *	app`f+0xc                             DTrace
 */
#pragma once

#include "converter/import/shared/printed_frames.h"

typedef struct {
	PrintedFrame printed;
	Text file;
	uint32_t line;
	bool is_inlined;
	bool is_missed; /* it stands for a stack that the tracer had no room for */
	bool is_kernel; /* by its own evidence, which most of the kernel's frames lack */
} ListedFrame;

/* `line` is trimmed. */
ListedFrame listed_frame_parse(Text line);

/* Whether it is the kernel's way into a BPF program, or that program. */
bool listed_frame_is_tracing(const ListedFrame *frame);
