#include "agent/source/calls/probe_set.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "agent/process/procfs.h"
#include "agent/source/calls/call_cost.h"
#include "agent/source/calls/function_search.h"
#include "agent/source/calls/probe_batch.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/units.h"

enum { MAX_PROBES = 1024, MAX_LISTED_MODULES = 12 };

typedef struct {
	const char *text;
	char *module;
	const char *glob;
	bool has_found_module;
	bool has_failed;
	bool was_late;
	bool has_met_copy;
} Request;

typedef struct {
	pid_t pid;
	ProbeBatch *batch; /* NULL once it is dropped or refused */
	const Request *request;
	struct stat file;
	char *name;
	uint64_t address;
	bool is_emulated;
} Probe;

struct ProbeSet {
	ProbeSetConfig config;
	Request *requests;
	guint request_count;
	GHashTable *probes; /* by number */
	GPtrArray *batches;
	GHashTable *forked; /* those that a child has inherited */
	uint32_t last_number;
	CallCosts costs;
	ProbeWork *work;
	bool is_forbidden;
};

static void probe_free(void *probe)
{
	g_free(((Probe *)probe)->name);
	g_free(probe);
}

static Probe *find_probe(const ProbeSet *set, uint32_t number)
{
	return g_hash_table_lookup(set->probes, GUINT_TO_POINTER(number));
}

ProbeSet *probe_set_new(const ProbeSetConfig *config)
{
	ProbeSet *set = g_new0(ProbeSet, 1);

	set->config = *config;
	set->request_count = g_strv_length((char **)config->requests);
	set->requests = g_new0(Request, set->request_count);
	for (guint i = 0; i < set->request_count; i++) {
		const char *text = config->requests[i], *colon = strchrnul(text, ':');

		set->requests[i] = (Request){ .text = text,
			                      .module = g_strndup(text, colon - text),
			                      .glob = *colon ? colon + 1 : "*" };
	}
	set->probes = g_hash_table_new_full(NULL, NULL, NULL, probe_free);
	set->batches = g_ptr_array_new_with_free_func((GDestroyNotify)probe_batch_free);
	set->forked = g_hash_table_new(NULL, NULL);
	set->work = probe_work_new();
	set->costs = call_costs_measure(config->sampler, set->work);
	return set;
}

int64_t probe_set_call_cost_ns(const ProbeSet *set, uint32_t number)
{
	const Probe *probe = find_probe(set, number);

	return probe && probe->is_emulated ? set->costs.emulated_ns : set->costs.stepped_ns;
}

void probe_set_free(ProbeSet *set)
{
	if (!set)
		return;
	g_ptr_array_unref(set->batches);
	probe_work_free(set->work);
	g_hash_table_unref(set->forked);
	g_hash_table_unref(set->probes);
	for (guint i = 0; i < set->request_count; i++)
		g_free(set->requests[i].module);
	g_free(set->requests);
	g_free(set);
}

static void G_GNUC_PRINTF(2, 3) note(const ProbeSet *set, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	set->config.note(set->config.context, text);
}

/* "libz.so.1" also names libz.so.1.2.13, and "ruby3" ruby3.1. */
static bool names_file(const Request *request, const char *path)
{
	g_autofree char *wanted = g_path_get_basename(request->module);
	g_autofree char *name = g_path_get_basename(path);

	return g_str_has_prefix(name, wanted) && strchr(".", name[strlen(wanted)]);
}

/*
 * Whether a probe is in the same process and file, and for the same request or at the same place.
 */
static gboolean overlaps(G_GNUC_UNUSED void *number, void *left, void *right)
{
	const Probe *a = left, *b = right;

	return a->pid == b->pid && is_same_file(&a->file, &b->file) &&
	       (b->name ? a->address == b->address : a->request == b->request);
}

static void note_refusal(void *context, uint32_t number, int reason)
{
	ProbeSet *set = context;
	Probe *probe = find_probe(set, number);

	probe->batch = NULL;
	if (reason == EACCES || reason == EPERM)
		set->is_forbidden = true;
	else if (reason != ESRCH)
		note(set, "--calls: %s is not counted, because the kernel cannot probe it: %s",
		     probe->name, g_strerror(reason));
}

/* By the time that a number comes round again, its counts are long forgotten. */
static uint32_t take_number(ProbeSet *set)
{
	do
		set->last_number = set->last_number % MAX_CALL_PROBE_NUMBER + 1;
	while (find_probe(set, set->last_number));
	return set->last_number;
}

static bool add_probe(ProbeSet *set, Probe probe, const CountedFunction *function, GError **error)
{
	if (g_hash_table_size(set->probes) == MAX_PROBES)
		return fail(
			error, ERROR_LIMIT,
			"--calls: more than %s probes in all; choose fewer functions or processes",
			format_count(MAX_PROBES).text);
	uint32_t number = take_number(set);

	probe.name = g_strdup(function->name);
	probe.address = function->address;
	probe.is_emulated = function->is_emulated;
	g_hash_table_insert(set->probes, GUINT_TO_POINTER(number), g_memdup2(&probe, sizeof probe));
	if (function->places->len)
		probe_batch_add(probe.batch, number, function->places);
	else
		note_refusal(set, number, EOPNOTSUPP);
	return true;
}

static bool add_batch(ProbeSet *set, Probe probe, int file, const GArray *functions, GError **error)
{
	bool has_room = true;

	probe.batch = probe_batch_new(set->config.sampler, set->work, file, probe.pid);
	for (guint i = 0; has_room && i < functions->len; i++)
		has_room =
			add_probe(set, probe, &g_array_index(functions, CountedFunction, i), error);
	set->is_forbidden = false;
	probe_batch_apply(probe.batch, note_refusal, set);
	g_ptr_array_add(set->batches, probe.batch);
	return has_room && (!set->is_forbidden || fail(error, ERROR_FAILED,
	                                               "--calls: not permitted to set probes; run "
	                                               "with sudo, or grant CAP_SYS_ADMIN"));
}

static void leave_out_probed(const ProbeSet *set, Probe probe, GArray *functions)
{
	for (guint i = functions->len; i-- > 0;) {
		probe.name = g_array_index(functions, CountedFunction, i).name;
		probe.address = g_array_index(functions, CountedFunction, i).address;
		if (g_hash_table_find(set->probes, overlaps, &probe))
			g_array_remove_index(functions, i);
	}
}

static bool attach_to_file(ProbeSet *set, Request *request, const ElfImage *image, pid_t pid,
                           GError **error)
{
	Probe probe = { .pid = pid, .request = request };

	request->has_found_module = true;
	if (fstat(image->fd, &probe.file) < 0 || g_hash_table_find(set->probes, overlaps, &probe))
		return true;

	g_autoptr(GArray) functions = function_search(image, request->module, request->glob, error);
	pid_t tid = procfs_live_thread(pid);

	if (!functions || !tid)
		return functions != NULL;
	leave_out_probed(set, probe, functions);
	if (!functions->len)
		return true;
	find_counting_places(image, functions, !procfs_may_have_shadow_stack(tid));
	return add_batch(set, probe, image->fd, functions, error);
}

static void note_copy(const ProbeSet *set, Request *request, const Process *process)
{
	if (!request->has_met_copy)
		note(set,
		     "--calls %s: process %d runs a copy of that code, as on huge pages, where the "
		     "kernel sets no probes; to count its calls, start it without that",
		     request->text, process->pid);
	request->has_met_copy = request->has_found_module = true;
}

static bool attach_to_process(ProbeSet *set, Request *request, const Process *process,
                              GError **error)
{
	for (guint i = 0; i < process->space.mappings->len; i++) {
		const Mapping *mapping = &g_array_index(process->space.mappings, Mapping, i);
		const HostModule *module = mapping->module;

		if (module->kind != MODULE_FILE || !module_is_open(module) ||
		    !names_file(request, module->path))
			continue;
		if (mapping->is_copy)
			note_copy(set, request, process);
		else if (!attach_to_file(set, request, module->image, process->pid, error))
			return false;
	}
	return true;
}

static bool refuse_module(const Request *request, const Process *process, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < MIN(process->space.mappings->len, MAX_LISTED_MODULES); i++) {
		g_autofree char *name = g_path_get_basename(
			g_array_index(process->space.mappings, Mapping, i).module->path);

		g_string_append_printf(names, "%s%s", i ? ", " : "", name);
	}
	return fail(error, ERROR_ABSENT,
	            "--calls: process %d has no module %s; among those it has are %s", process->pid,
	            request->module, names->str);
}

bool probe_set_attach(ProbeSet *set, const GPtrArray *processes, GError **error)
{
	for (Request *request = set->requests; request < set->requests + set->request_count;
	     request++) {
		for (guint i = 0; i < processes->len; i++)
			if (!attach_to_process(set, request, processes->pdata[i], error))
				return false;
		if (processes->len && !request->has_found_module)
			return refuse_module(request, processes->pdata[0], error);
	}
	return true;
}

bool probe_set_attach_ahead(ProbeSet *set, pid_t pid, const char *program, GError **error)
{
	g_autofree char *program_path = g_find_program_in_path(program);

	for (Request *request = set->requests; request < set->requests + set->request_count;
	     request++) {
		bool is_path = strchr(request->module, '/');

		if (!is_path && !(program_path && names_file(request, program_path)))
			continue;
		g_autoptr(ElfImage) image =
			elf_image_open(is_path ? request->module : program_path, error);
		if (!image || !attach_to_file(set, request, image, pid, error))
			return false;
	}
	return true;
}

void probe_set_follow(ProbeSet *set, const Process *process)
{
	for (Request *request = set->requests; request < set->requests + set->request_count;
	     request++) {
		g_autoptr(GError) error = NULL;
		uint32_t last_number = set->last_number;

		if (request->has_failed || process->is_launcher)
			continue;
		request->has_failed = !attach_to_process(set, request, process, &error);
		if (request->has_failed)
			note(set, "%s", error->message);
		if (set->last_number != last_number && !request->was_late) {
			note(set,
			     "--calls %s: a process was running that code before its probes were "
			     "set, so its first calls are missing",
			     request->text);
			request->was_late = true;
		}
	}
}

void probe_set_drop(ProbeSet *set, uint32_t number)
{
	Probe *probe = find_probe(set, number);

	probe_batch_remove(g_steal_pointer(&probe->batch), number);
	note(set,
	     "--calls: the count of %s is incomplete: its probe slowed process %d too much, and "
	     "was removed",
	     probe->name, probe->pid);
}

bool probe_set_has(const ProbeSet *set, uint32_t number)
{
	const Probe *probe = find_probe(set, number);

	return probe && probe->batch;
}

static gboolean is_of_process(G_GNUC_UNUSED void *number, void *probe, void *pid)
{
	return ((Probe *)probe)->pid == GPOINTER_TO_INT(pid);
}

void probe_set_sweep(ProbeSet *set)
{
	for (guint i = set->batches->len; i-- > 0;) {
		ProbeBatch *batch = set->batches->pdata[i];
		pid_t pid = probe_batch_pid(batch);

		if (kill(pid, 0) == 0 || errno != ESRCH) {
			probe_batch_apply(batch, note_refusal, set);
			continue;
		}
		g_hash_table_foreach_remove(set->probes, is_of_process, GINT_TO_POINTER(pid));
		g_hash_table_remove(set->forked, batch);
		g_ptr_array_remove_index_fast(set->batches, i);
	}
}

void probe_set_note_fork(ProbeSet *set, pid_t parent)
{
	for (guint i = 0; probes_come_in_bulk() && i < set->batches->len; i++)
		if (probe_batch_pid(set->batches->pdata[i]) == parent)
			g_hash_table_add(set->forked, set->batches->pdata[i]);
}

int64_t probe_set_clearing_due_ns(const ProbeSet *set)
{
	return g_hash_table_size(set->forked) ? probe_work_next_clearing_ns(set->work) : INT64_MAX;
}

static gboolean clear_forks(void *batch, G_GNUC_UNUSED void *same, G_GNUC_UNUSED void *unused)
{
	probe_batch_clear_forks(batch);
	return TRUE;
}

void probe_set_clear_forks(ProbeSet *set)
{
	if (probe_set_clearing_due_ns(set) <= monotonic_ns())
		g_hash_table_foreach_remove(set->forked, clear_forks, NULL);
}

void probe_set_finish(const ProbeSet *set)
{
	for (guint i = 0; i < set->request_count; i++)
		if (!set->requests[i].has_found_module)
			note(set,
			     "--calls %s counted nothing: no process had that module for long "
			     "enough",
			     set->requests[i].text);
}
