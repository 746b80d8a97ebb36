#include "agent/source/heap/windows/probe_plan.h"

#include <errno.h>
#include <fcntl.h>

#include "agent/probe/places.h"
#include "agent/probe/probe_group.h"
#include "bpf/base/shared.h"
#include "bpf/source/heap/shared.h"
#include "common/base/fd.h"

enum { MAX_REMEMBERED_FUNCTIONS = 4096 };

typedef struct {
	uint64_t offset;
	union heap_probe probe;
} Place;

typedef struct {
	int fd;
	GArray *places;
} ProbedFile;

struct ProbePlan {
	GArray *files;
	uint64_t digest;
};

static void clear_file(void *pointer)
{
	ProbedFile *file = pointer;

	fd_clear(&file->fd);
	g_array_unref(file->places);
}

ProbePlan *probe_plan_new(void)
{
	ProbePlan *plan = g_atomic_rc_box_new0(ProbePlan);

	plan->files = g_array_new(FALSE, FALSE, sizeof(ProbedFile));
	g_array_set_clear_func(plan->files, clear_file);
	return plan;
}

ProbePlan *probe_plan_ref(ProbePlan *plan)
{
	return g_atomic_rc_box_acquire(plan);
}

static void clear_plan(void *plan)
{
	g_array_unref(((ProbePlan *)plan)->files);
}

void probe_plan_unref(ProbePlan *plan)
{
	if (plan)
		g_atomic_rc_box_release_full(plan, clear_plan);
}

uint64_t probe_plan_digest(const ProbePlan *plan)
{
	return plan->digest;
}

GHashTable *probe_places_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static bool add_exits(GArray *places, const ElfImage *image, const HeapFunction *function)
{
	g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(ExitPlace));
	bool are_all = find_exit_places(image, function->address,
	                                function->call == HEAP_POSIX_MEMALIGN ? RESULT_IN_MEMORY
	                                                                      : RESULT_IN_REGISTER,
	                                exits);

	for (guint i = 0; i < exits->len; i++) {
		const ExitPlace *exit = &g_array_index(exits, ExitPlace, i);
		Place place = { exit->offset,
			        { .call = HEAP_RETURN,
			          .is_stepped = !exit->is_emulated,
			          .condition = exit->condition,
			          .registers = MIN(exit->result, HEAP_ZERO_REGISTER),
			          .sp_height = exit->sp_height } };

		g_array_append_val(places, place);
	}
	return are_all;
}

/* The call that frees as this one does, or HEAP_RETURN if it frees nothing. */
static enum heap_call release_by(enum heap_call call)
{
	if (call == HEAP_FREE || call == HEAP_REALLOC)
		return HEAP_FREE;
	return call == HEAP_UNMAP || call == HEAP_REMAP ? HEAP_UNMAP : HEAP_RETURN;
}

/* Its entry comes last, so that no call is begun whose return would be missed. Empty if it fails.
 */
static GArray *find_places(const ElfImage *image, const HeapFunction *function)
{
	static const unsigned ARGUMENTS[HEAP_RETURN] = {
		[HEAP_MALLOC] = 1,   [HEAP_CALLOC] = 2,
		[HEAP_MEMALIGN] = 2, [HEAP_POSIX_MEMALIGN] = 3,
		[HEAP_REALLOC] = 2,  [HEAP_FREE] = 1,
		[HEAP_MAP] = 4,      [HEAP_REMAP] = 3,
		[HEAP_UNMAP] = 2,
	};
	GArray *places = g_array_new(FALSE, FALSE, sizeof(Place));
	enum heap_call call = function->call;
	EntryPlace entry;

	if (!find_entry_place(image, function->address, ARGUMENTS[call], &entry))
		return places;
	/* What it frees must be seen all the same. */
	if (call != release_by(call) && !add_exits(places, image, function)) {
		g_array_set_size(places, 0);
		call = release_by(call);
	}
	if (call == HEAP_RETURN)
		return places;
	Place place = {
		entry.offset,
		{ .call = call, .is_stepped = !entry.is_emulated, .sp_height = entry.sp_height }
	};

	for (unsigned i = 0; i < ARGUMENTS[function->call]; i++)
		place.probe.registers |= entry.arguments[i] << i * HEAP_REGISTER_BITS;
	return g_array_append_val(places, place);
}

static const GArray *recall_places(GHashTable *known, const HostModule *module,
                                   const HeapFunction *function)
{
	void *key = GSIZE_TO_POINTER(mix_hash(mix_hash(0, module->id), function->address));
	GArray *places = g_hash_table_lookup(known, key);

	if (places)
		return places;
	if (g_hash_table_size(known) == MAX_REMEMBERED_FUNCTIONS)
		g_hash_table_remove_all(known);
	places = find_places(module->image, function);
	g_hash_table_insert(known, key, places);
	return places;
}

/* Functions share the returns of those that they jump to. */
static void add_last(GArray *places, const Place *place)
{
	for (guint i = 0; i < places->len; i++)
		if (memcmp(&g_array_index(places, Place, i), place, sizeof *place) == 0)
			g_array_remove_index(places, i);
	g_array_append_vals(places, place, 1);
}

bool probe_plan_add(ProbePlan *plan, GHashTable *places, const HostModule *module,
                    const GArray *functions)
{
	ProbedFile file = { fcntl(module->image->fd, F_DUPFD_CLOEXEC, 0),
		            g_array_new(FALSE, FALSE, sizeof(Place)) };
	bool are_all = true, sees_frees = file.fd >= 0;

	for (guint i = 0; i < functions->len; i++) {
		const HeapFunction *function = &g_array_index(functions, HeapFunction, i);
		const GArray *found = recall_places(places, module, function);

		for (guint j = 0; j < found->len; j++)
			add_last(file.places, &g_array_index(found, Place, j));
		are_all &= found->len > (release_by(function->call) != function->call);
		sees_frees &= found->len || release_by(function->call) == HEAP_RETURN;
		plan->digest = mix_hash(mix_hash(plan->digest, module->id), function->address);
	}
	if (!sees_frees)
		g_array_set_size(file.places, 0);
	g_array_append_val(plan->files, file);
	return are_all && sees_frees;
}

static ProbeGroup *set_in_file(const ProbedFile *file, const PlanTarget *target)
{
	guint count = file->places->len;
	g_autofree uint64_t *offsets = g_new(uint64_t, 2 * count);
	uint64_t *cookies = offsets + count;

	for (guint i = 0; i < count; i++) {
		/* Where each takes long to go, those that cost most must go first. */
		Place place =
			g_array_index(file->places, Place, target->is_in_bulk ? i : count - 1 - i);

		place.probe.watch = target->watch;
		place.probe.generation = target->generation;
		offsets[i] = place.offset;
		cookies[i] = place.probe.cookie;
	}
	return probe_group_new(&(ProbeRequest){ target->program, file->fd, target->pid, offsets,
	                                        cookies, count, target->unprepared_program });
}

GPtrArray *probe_plan_set(const ProbePlan *plan, const PlanTarget *target)
{
	GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)probe_group_free);

	for (guint i = 0; i < plan->files->len; i++) {
		const ProbedFile *file = &g_array_index(plan->files, ProbedFile, i);
		ProbeGroup *group = file->places->len ? set_in_file(file, target) : NULL;

		if (group) {
			g_ptr_array_add(groups, group);
		} else if (file->places->len) {
			int cause = errno;

			g_ptr_array_unref(groups);
			errno = cause;
			return NULL;
		}
	}
	return groups;
}
