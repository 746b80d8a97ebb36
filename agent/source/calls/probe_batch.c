/*
 * A group cannot lose one probe, so the others are set anew before it goes. Meanwhile a call meets
 * both. The kernel runs the newer first, and the program then ignores older generations.
 */
#include "agent/source/calls/probe_batch.h"

#include <errno.h>
#include <fcntl.h>

#include "agent/process/procfs.h"
#include "agent/source/calls/counting_places.h"
#include "agent/source/calls/probe.h"
#include "common/base/fd.h"

typedef struct {
	uint32_t number;
	GArray *places;
	ProbeGroup *group; /* its own, if it is not in the batch's */
} Member;

struct ProbeBatch {
	const Sampler *sampler;
	ProbeWork *work;
	int file;
	pid_t pid;
	GArray *members;
	ProbeGroup *group;
	uint8_t generation;
	bool has_changed;
	bool is_split; /* for good: each member has its own group */
};

ProbeBatch *probe_batch_new(const Sampler *sampler, ProbeWork *work, int file, pid_t pid)
{
	ProbeBatch *batch = g_new(ProbeBatch, 1);

	*batch = (ProbeBatch){ sampler,
		               work,
		               fcntl(file, F_DUPFD_CLOEXEC, 0),
		               pid,
		               g_array_new(FALSE, FALSE, sizeof(Member)),
		               .is_split = !probes_come_in_bulk() };
	return batch;
}

static Member *member_at(const ProbeBatch *batch, guint index)
{
	return &g_array_index(batch->members, Member, index);
}

static void remove_member(ProbeBatch *batch, guint index)
{
	probe_work_free_group(batch->work, member_at(batch, index)->group);
	g_array_unref(member_at(batch, index)->places);
	g_array_remove_index(batch->members, index);
}

void probe_batch_free(ProbeBatch *batch)
{
	while (batch->members->len)
		remove_member(batch, batch->members->len - 1);
	probe_work_free_group(batch->work, batch->group);
	g_array_unref(batch->members);
	fd_clear(&batch->file);
	g_free(batch);
}

pid_t probe_batch_pid(const ProbeBatch *batch)
{
	return batch->pid;
}

void probe_batch_add(ProbeBatch *batch, uint32_t number, GArray *places)
{
	Member member = { number, g_array_ref(places), NULL };

	probe_open_count(batch->sampler, number);
	g_array_append_val(batch->members, member);
	batch->has_changed = true;
}

void probe_batch_remove(ProbeBatch *batch, uint32_t number)
{
	for (guint i = 0; i < batch->members->len; i++)
		if (member_at(batch, i)->number == number)
			remove_member(batch, i);
	batch->has_changed = true;
}

static GArray *gather_places(const ProbeBatch *batch, guint first, guint count)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(CountingPlace));

	for (guint i = first; i < first + count; i++) {
		const Member *member = member_at(batch, i);

		for (guint j = 0; j < member->places->len; j++) {
			CountingPlace place = g_array_index(member->places, CountingPlace, j);

			place.probe.number = member->number;
			place.probe.generation = batch->generation;
			g_array_append_val(all, place);
		}
	}
	return all;
}

static ProbeGroup *set_members(const ProbeBatch *batch, guint first, guint count)
{
	g_autoptr(GArray) places = gather_places(batch, first, count);

	return probe_attach(batch->sampler, batch->file, batch->pid, places);
}

static void set_each(ProbeBatch *batch, RefusalVisitor refused, void *context)
{
	for (guint i = 0; i < batch->members->len;) {
		Member *member = member_at(batch, i);

		member->group = member->group ?: set_members(batch, i, 1);
		if (member->group) {
			i++;
		} else {
			refused(context, member->number, errno);
			remove_member(batch, i);
		}
	}
}

void probe_batch_apply(ProbeBatch *batch, RefusalVisitor refused, void *context)
{
	ProbeGroup *old = batch->group;
	pid_t tid = batch->is_split ? batch->pid : procfs_live_thread(batch->pid);

	/* Without its main thread, the kernel may take probes in bulk out of the process. */
	if (!batch->has_changed && (!tid || tid == batch->pid))
		return;
	batch->is_split |= tid != batch->pid || batch->generation == UINT8_MAX - 1;
	batch->group = batch->is_split ? NULL : set_members(batch, 0, batch->members->len);
	batch->is_split = !batch->group; /* one instruction that is refused fails them all */
	if (batch->is_split)
		set_each(batch, refused, context);
	else
		batch->generation++;
	batch->has_changed = false;
	probe_work_free_group(batch->work, old);
}

void probe_batch_clear_forks(const ProbeBatch *batch)
{
	g_autoptr(GArray) places = gather_places(batch, 0, batch->members->len);
	GArray *offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (guint i = 0; i < places->len; i++)
		g_array_append_val(offsets, g_array_index(places, CountingPlace, i).offset);
	probe_work_clear_forks(batch->work, batch->file, batch->pid, offsets);
}
