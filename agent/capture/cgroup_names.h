/* The systemd unit and the container that the cgroups of samples stand for. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Either is empty if there is none. */
typedef struct {
	const char *unit;
	const char *container; /* the first 12 digits of its ID */
} CgroupLabels;

typedef struct CgroupNames CgroupNames;

CgroupNames *cgroup_names_new(void);
void cgroup_names_free(CgroupNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CgroupNames, cgroup_names_free)

/*
 * Takes the path, leaf first and ending in NULL, that the tasks with this number have in one
 * hierarchy. Of several, the one that tells most counts.
 */
void cgroup_names_add(CgroupNames *names, uint64_t number, const char *const *path,
                      bool is_of_controller);

/* The texts last until the next change. */
CgroupLabels cgroup_names_find(const CgroupNames *names, uint64_t number);

/*
 * Bounds the memory. If it gives true, all that was added so far is forgotten when it next does,
 * unless it is added again.
 */
bool cgroup_names_age(CgroupNames *names);
