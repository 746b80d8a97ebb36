/*
 * What a profile needs to keep its hosts apart: their names, their notes and their recorded times.
 */
#pragma once

#include "common/trace/records.h"
#include "converter/profile/profile.h"

#define SERVICE_LABEL "service"
#define UNIT_LABEL "unit"
#define CONTAINER_LABEL "container"

enum { FLEET_LABEL_COUNT = 3 };
extern const char *const FLEET_LABELS[FLEET_LABEL_COUNT]; /* host, unit and container */

static inline bool fleet_key_is_of_unit(const char *key)
{
	return g_str_equal(key, UNIT_LABEL) || g_str_equal(key, CONTAINER_LABEL);
}

void fleet_add_agents_key(Profile *profile, const char *key);

/* Whether the key is stacktap's or its user's. A program's own can have user names or queries. */
bool fleet_key_is_public(const Profile *profile, StringId key);

/* As quality_add_fact(), but a choice of threads or labels leaves only its own hosts' facts. */
void fleet_add_fact(Profile *profile, StringId host, const char *name, const char *value);

void fleet_add_note(Profile *profile, StringId host, const char *text);

/*
 * After each input, be it a file or a folder: adds the gaps between each host's stretches, and
 * the extent of each run.
 */
void fleet_end_input(Profile *profile, const char *input_name);

/* A new set of ResidentKey, without names: the processes that have samples. */
Interner fleet_sampled_processes(const Profile *profile);

/* A new set of StringIds: the hosts that have samples. */
GHashTable *fleet_sampled_hosts(const Profile *profile);

/* Adds to such a set the hosts that a gap or a note is about. */
void fleet_add_mentioned_hosts(const Profile *profile, GHashTable *hosts);

/* Once, after all inputs. If there are several hosts, gaps and notes come to say whose they are. */
void fleet_settle(Profile *profile);

/* A new text: `name`, and " on HOST" if the profile has several hosts. */
char *fleet_name_on_host(const Profile *profile, const char *name, StringId host);
