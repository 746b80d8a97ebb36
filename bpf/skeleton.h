/* The programs, maps and variables of sampler.bpf.c, as the agent sees them. */
#pragma once

#include "bpf/base/shared.h"
#include "bpf/source/clock/shared.h"
#include "bpf/source/crashes/shared.h"
#include "bpf/source/events/shared.h"
#include "bpf/source/moment/shared.h"
#include "bpf/source/waits/shared.h"

/* Generated, and it needs the types above. */
#include "bpf/sampler.skel.h"
