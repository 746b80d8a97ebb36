/*
 * A compiled method. It has a sorted table of places: its calls and safepoints. Each leads to a
 * chain of scopes, from the innermost inlined method outwards, which name their Methods by an
 * index.
 *
 * The invariant: a Method lives as long as an nmethod that names it. So whatever is read through an
 * nmethod counts only if that is afterwards still there.
 */
#pragma once

#include "agent/runtime/jvm/methods.h"

/* It lasts until the functions are trimmed. */
typedef struct {
	uint64_t blob;
	uint32_t id;
	uint32_t code; /* from the blob */
	uint64_t method_address;
	uint64_t places;
	uint64_t scopes;
	uint64_t metadata;
	uint32_t place_count;
	uint32_t scopes_size;
	int64_t found_ns;
	const JavaMethod *method;
} Nmethod;

/* The places around an offset in the code. A scope is 0 if there is none. */
typedef struct {
	uint32_t scope_before;
	uint32_t scope; /* of the first at or after it */
	uint32_t offset_before;
	uint32_t offset;
	bool is_exact;
} NearPlaces;

/* NULL if the one with that compile ID is gone. */
const Nmethod *nmethod_find(JvmReader *reader, uint64_t blob, uint32_t id);

/* Whether it is in use, with the same Method and compile ID. */
bool nmethod_is_still_there(JvmReader *reader, const Nmethod *nmethod);

bool nmethod_find_places(JvmReader *reader, const Nmethod *nmethod, int64_t offset,
                         NearPlaces *near);
