/*
 * A million processes take some seconds to sort. Meanwhile a lot from those unseen stands only for
 * kinds that are known to be common, or a rare process would get the time of thousands. In return,
 * each is paid at its first glance for the time in which its kind was left out.
 */
#include "agent/runtime/beam/lot.h"

/* A process in a larger kind is drawn too seldom for its own time to mean much. */
enum { MAX_LABELLED_MEMBERS = 512 };

/* In a single listing. To name more would take longer than to read them. */
enum { MAX_LISTED_MEMBERS = 10000 };

static double weight_of(const BeamLot *lot, int64_t time_ns)
{
	return (double)time_ns / (double)MAX(lot->query->elapsed_ns, 1);
}

/* Gives the weight that the process itself is owed. */
static double judge(BeamLot *lot, BeamKind *kind, guint index, const BeamGlance *glance,
                    bool *is_rare)
{
	BeamKind *next = beam_census_judge(lot->census, kind, index, glance, lot->reader->time_ns);

	*is_rare = false;
	if (!next)
		beam_table_forget(lot->table, glance->slot);
	if (!next || kind != lot->census->unseen)
		return 0;
	if (!next->is_common && next->members->len >= BEAM_COMMON_MEMBERS) {
		next->is_common = true;
		next->left_out_ns = lot->paid_ns;
	}
	*is_rare = !next->is_common;
	next->debt_ns += next->left_out_ns;
	return *is_rare ? weight_of(lot, lot->paid_ns) : 0;
}

static void hand_over(void *context, size_t index, const BeamStack *stack)
{
	const BeamLot *lot = context;
	const BeamPick *pick = &lot->picks[index];
	const BeamGlance *glance = &lot->glances[index];
	const char *labels[] = { TASK_LABEL, NULL, NULL };
	g_autofree char *own = NULL;

	if (pick->has_label && lot->query->is_repeated)
		labels[1] = beam_labels_find(lot->labels, lot->reader, glance->pid, stack->name);
	else if (pick->has_label)
		labels[1] = own = beam_code_task_label(lot->reader, glance->pid, stack->name);
	lot->query->take(lot->query->context, &(Task){ .state = stack->state,
	                                               .weight = pick->weight,
	                                               .is_drawn = pick->is_drawn,
	                                               .labels = labels[1] ? labels : NULL,
	                                               .frames = stack->keys,
	                                               .frame_count = stack->key_count,
	                                               .end = stack->end });
}

static void read_stacks(BeamLot *lot)
{
	beam_parked_read(lot->parked, lot->reader, lot->glances, lot->count, hand_over, lot);
	lot->count = 0;
}

void beam_lot_sort(BeamLot *lot, BeamKind *kind, guint first, guint count)
{
	for (guint i = 0; i < count; i++)
		lot->glances[i].slot = g_array_index(kind->members, BeamMember, first + i).slot;
	beam_glances_read(lot->reader, lot->glances, count, lot->buffer);
	for (guint i = 0; i < count; i++) {
		bool is_rare;
		double owed = judge(lot, kind, first + i, &lot->glances[i], &is_rare);

		if (owed > 0) {
			lot->picks[lot->count] = (BeamPick){ .weight = owed, .has_label = true };
			lot->glances[lot->count++] = lot->glances[i];
		}
	}
	beam_census_settle(lot->census);
	read_stacks(lot);
}

void beam_lot_read(BeamLot *lot)
{
	beam_glances_read(lot->reader, lot->glances, lot->count, lot->buffer);
	for (size_t i = 0; i < lot->count; i++) {
		BeamPick *pick = &lot->picks[i];
		bool is_rare;
		double owed = judge(lot, pick->kind, pick->index, &lot->glances[i], &is_rare);

		if (is_rare)
			*pick = (BeamPick){ .weight = 1 + owed, .has_label = true };
	}
	read_stacks(lot);
}

void beam_lot_draw(BeamLot *lot, BeamKind *kind, guint first, guint among, guint count,
                   double phase)
{
	bool is_repeated = lot->query->is_repeated;
	guint left = kind->members->len - first;
	int64_t paid_ns = (int64_t)((double)kind->debt_ns * among / left);
	BeamPick pick = {
		.kind = kind,
		.is_drawn = count < among,
		.has_label = is_repeated
		                     ? kind != lot->census->unseen &&
		                               kind->members->len <= MAX_LABELLED_MEMBERS
		                     : count == among && kind->members->len <= MAX_LISTED_MEMBERS,
	};

	kind->debt_ns -= paid_ns;
	for (uint64_t i = 0; i < count; i++) {
		/* Without later lots to make up for it, steps of one size could match a pattern. */
		double share = is_repeated ? phase : g_random_double();
		guint low = i * among / count, high = (i + 1) * among / count;

		pick.index = first + low + MIN((guint)(share * (high - low)), high - low - 1);
		pick.weight = (high - low) * (1 + weight_of(lot, paid_ns) / among);
		lot->picks[lot->count] = pick;
		lot->glances[lot->count].slot =
			g_array_index(kind->members, BeamMember, pick.index).slot;
		if (++lot->count == BEAM_GLANCES_AT_ONCE)
			beam_lot_read(lot);
	}
}
