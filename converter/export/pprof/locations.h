/* Turns stacks into pprof's locations, and writes those, their functions and mappings. */
#pragma once

#include "converter/export/pprof/stream.h"
#include "converter/profile/profile.h"

typedef struct PprofLocations PprofLocations;

/* The main program is the one that costs most in `metric`. */
PprofLocations *pprof_locations_new(const Profile *profile, MetricId metric, PprofStream *stream);
void pprof_locations_free(PprofLocations *locations);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PprofLocations, pprof_locations_free)

/* Replaces the contents of `ids`, an array of uint64_t, by the stack from its leaf to its root. */
void pprof_locations_list(PprofLocations *locations, StackId stack, GArray *ids);

/* A new location with only a name. */
uint64_t pprof_locations_add_named(PprofLocations *locations, const char *name);

/* Writes the mappings, whose extent is known only after the last location. */
void pprof_locations_finish(PprofLocations *locations);
