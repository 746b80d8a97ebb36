/*
 * Breakpoints in one file of one process, which are set and taken out together. The kernel takes
 * them out when the agent ends, however that happens. There are no return probes.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct bpf_program;

bool probes_check_kernel(GError **error);

/* Whether one call sets many, as from Linux 6.10. Else each takes tens of milliseconds to go. */
bool probes_come_in_bulk(void);

/* Call it for each program that probes will run, before it is loaded. */
void probes_prepare_program(struct bpf_program *program);

typedef struct {
	int program; /* these two are descriptors */
	int file;
	pid_t pid;
	const uint64_t *offsets; /* they are set, and taken out, in this order */
	const uint64_t *cookies;
	size_t count;
	/*
	 * A twin of the program, or 0. Probes in bulk cannot reach a process whose main thread has
	 * ended: they are then set one by one for the twin, or fail with EOPNOTSUPP.
	 */
	int unprepared_program;
} ProbeRequest;

typedef struct ProbeGroup ProbeGroup;

/* NULL and errno unless all were set. Any thread may call these three. */
ProbeGroup *probe_group_new(const ProbeRequest *request);
/* The breakpoints go first, and then it waits for the kernel, for milliseconds. */
void probe_group_free(ProbeGroup *group);

/*
 * A forked child inherits breakpoints. They run no program there, but those set in bulk go on
 * trapping until their group goes. This takes them out sooner, and waits as long as freeing does.
 */
void probes_clear_inherited(const ProbeRequest *request);
