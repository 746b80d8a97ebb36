/*
 * The table of the runtimes' steps. A step comes after the native walk of a process that the agent
 * has attached its runtime to. It may add frames (bpf/walk/runtime_frames.h), and go on with
 * the native walk. It reads the target only through its walker, and no kernel type.
 *
 * A new one is a folder here, with NAME.bpf.c for its stage (bpf/walk/stages.h), a number in ids.h
 * and a row below.
 */
#pragma once

#include "bpf/runtime/beam/step.h"
#include "bpf/runtime/go/step.h"
#include "bpf/runtime/ids.h"
#include "bpf/runtime/jvm/step.h"
#include "bpf/runtime/python/step.h"
#include "bpf/runtime/v8/step.h"

/*
 * For the programs that cannot reach a stage. Kernels refuse a tail call from one that may sleep,
 * and any between programs of different types. `loaded` has a bit for each runtime that a target
 * has used. It is a constant, so the verifier passes over the others.
 */
static __always_inline void take_runtime_step(const struct walker *walker, __u32 loaded)
{
	__u32 runtime = walker->walk->sample.runtime;

#define IS_DUE(id) (loaded & 1 << (id) && runtime == (id))
	if (IS_DUE(KERNEL_RUNTIME_PYTHON))
		add_python_frames(walker);
	else if (IS_DUE(KERNEL_RUNTIME_GO))
		read_goroutine(walker);
	else if (IS_DUE(KERNEL_RUNTIME_BEAM))
		add_beam_frames(walker);
	else if (IS_DUE(KERNEL_RUNTIME_JVM))
		add_jvm_frames(walker);
	else if (IS_DUE(KERNEL_RUNTIME_V8))
		add_v8_frames(walker);
#undef IS_DUE
}

/* Tests compile the steps for user space too, where nothing can be sent. */
#ifdef __bpf__
#include "bpf/runtime/python/remains.h"
#include "bpf/runtime/v8/remains.h"

/* See agent/source/stepped_programs.h. */
const volatile __u32 loaded_runtimes;
enum { ALL_RUNTIMES = -1 };

/* After the step of a process that may be about to die: sends the objects that name its frames. */
static __always_inline void send_runtime_remains(struct walker *walker)
{
	if (walker->walk->sample.runtime == KERNEL_RUNTIME_PYTHON)
		send_python_remains(walker);
	else if (walker->walk->sample.runtime == KERNEL_RUNTIME_V8)
		send_v8_remains(walker);
}
#endif
