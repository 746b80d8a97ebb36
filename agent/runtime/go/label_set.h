/* Reads a parked goroutine's pprof labels, as bpf/runtime/go/labels.h does a running one's. */
#pragma once

#include "agent/runtime/go/goroutine.h"

/*
 * Fills `labels` as go_labels_read() does. False if the goroutine has let go of the set meanwhile,
 * whose memory may then have become another's.
 */
bool go_label_set_read(GoReader *reader, const Goroutine *goroutine, GPtrArray *labels);
