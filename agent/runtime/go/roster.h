/*
 * Which of a process's goroutines deserve a look in every round: those that move, and those that
 * are parked as few others are. Among a million idle ones, lots would hardly ever draw them.
 * A goroutine is known by its place in the runtime's list.
 */
#pragma once

#include "agent/runtime/go/goroutine.h"

typedef struct {
	uint32_t place;
	uint64_t address;
	int64_t moved_ns; /* 0 if it has not been seen to */
} GoWatch;

/* Start from all zeros. */
typedef struct {
	GArray *entries;       /* by place */
	uint32_t *kind_counts; /* of those entries */
	GArray *watches;
	uint32_t unseen_from; /* these places are yet to be surveyed */
	uint32_t unseen_to;
} GoRoster;

void go_roster_clear(GoRoster *roster);

/* Before each round: makes room, and stops watching those that have become plain. */
void go_roster_update(GoRoster *roster, uint32_t length, int64_t now_ns);

/* Up to GO_MAX_GLANCES places that have not been offered yet, the newest first. Gives how many. */
size_t go_roster_take_unseen(GoRoster *roster, uint32_t *first);

bool go_roster_is_watched(const GoRoster *roster, uint32_t place);

/* Notes a look at one that is not watched, and may watch it. True if it has moved or is rare. */
bool go_roster_note(GoRoster *roster, uint32_t place, const Goroutine *goroutine, int64_t now_ns);

/* Likewise for one that is. True if it has moved. */
bool go_roster_note_watched(GoRoster *roster, GoWatch *watch, const Goroutine *goroutine,
                            int64_t now_ns);
