/*
 * What the BPF programs need to know of the processor that they are built for. A new processor is
 * a folder and a branch below. It must provide:
 *
 *   struct user_state, read_user_state   a task's user registers, with `registers` in DWARF's order
 *   runs_native_abi, is_in_system_call, is_being_born, awaited_futex    what they say of the task
 *   interrupted_kernel                   whether a perf event came in kernel mode
 *   thread_pointer                       where the thread's control block is
 *   return_address_at_entry, probed_address      for probes on functions
 *   struct code_around, seems_frameless, sets_frame_pointer    for leaves without unwind rules
 *   RED_ZONE_SIZE                        the bytes in use below the stack pointer
 */
#pragma once

#if defined(__TARGET_ARCH_x86)
#include "bpf/arch/x86_64/x86_64.h"
#else
#error "bpf/arch/ has no folder for this processor"
#endif
