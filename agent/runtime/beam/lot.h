/* Reads the members of a census that a listing has drawn, and hands them over with their weights.
 */
#pragma once

#include "agent/runtime/beam/census.h"
#include "agent/runtime/beam/labels.h"
#include "agent/runtime/beam/parked.h"
#include "agent/runtime/beam/table.h"

enum { BEAM_COMMON_MEMBERS = 64 };

typedef struct {
	BeamKind *kind;
	guint index;
	double weight;
	bool is_drawn;
	bool has_label;
} BeamPick;

typedef struct {
	BeamReader *reader;
	const TaskQuery *query;
	BeamCensus *census;
	BeamTable *table;
	BeamParked *parked;
	BeamLabels *labels;
	GByteArray *buffer;
	int64_t paid_ns; /* the time that the listings before this one stand for */

	size_t count;
	BeamPick picks[BEAM_GLANCES_AT_ONCE];
	BeamGlance glances[BEAM_GLANCES_AT_ONCE];
} BeamLot;

/* Has a glance at these members, at most BEAM_GLANCES_AT_ONCE, and moves them to their kinds. */
void beam_lot_sort(BeamLot *lot, BeamKind *kind, guint first, guint count);

/* Draws `count` of the `among` members from `first` on. `phase`, from 0 to 1, says which. */
void beam_lot_draw(BeamLot *lot, BeamKind *kind, guint first, guint among, guint count,
                   double phase);

/* Reads those that have been drawn. A full lot is read by itself. */
void beam_lot_read(BeamLot *lot);
