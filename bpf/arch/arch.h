/*
 * What the BPF programs need to know of the processor that they are built for. A new processor is
 * a folder and a branch below. It must provide:
 *
 * Registers
 *   REGISTER_COUNT, REGISTER_SP, _FP, _IP and _SPARE   as in its Arch (common/arch/arch.h)
 *   struct user_state, number_registers    the kernel's `saved` ones, and `registers` by number
 *   struct thread_struct, THREAD_POINTER_FIELD         where the kernel has the thread pointer
 *   THREAD_POINTER_MAY_LAG                             if only as of the last context switch
 *   RECORD_IS_BELOW_THREAD_POINTER                     the C library's; else it points to that
 * What registers say
 *   runs_native_abi, is_in_system_call, is_child_in_clone, awaited_futex       of a task
 *   condition_flags                                                            likewise
 *   interrupted_kernel, kernel_link                                            of a perf event
 *   return_address_near_entry, probed_address, probed_flags                    of a probe
 * Memory
 *   memory_fence               keeps reads before all that follows, and writes before later writes
 * Frames and code
 *   RED_ZONE_SIZE, MAX_INSTRUCTION_SIZE
 *   HAS_LINK_REGISTER          whether a call leaves its return address in the spare register
 *   frameless_cfa, CODE_AHEAD_SIZE                     for an interrupted frame with no rule
 *   for HotSpot's step, all of x86_64/jvm.h and its decoder; with a link register, of arm64/jvm.h
 *
 * Runtimes
 *   v8_called_closure          where V8 passes a function its own closure
 *   all of either beam.h       for Erlang's step, by how the emulator keeps its stack there
 *
 * It includes nothing else of bpf/.
 */
#pragma once

#if defined(__TARGET_ARCH_x86)
#include "bpf/arch/x86_64/beam.h"
#include "bpf/arch/x86_64/instruction.h"
#include "bpf/arch/x86_64/jvm.h"
#include "bpf/arch/x86_64/v8.h"
#include "bpf/arch/x86_64/x86_64.h"
#elif defined(__TARGET_ARCH_arm64)
#include "bpf/arch/arm64/arm64.h"
#include "bpf/arch/arm64/beam.h"
#include "bpf/arch/arm64/jvm.h"
#include "bpf/arch/arm64/v8.h"
#else
#error "bpf/arch/ has no folder for this processor"
#endif
