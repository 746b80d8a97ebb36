#include "common/stalls/places.h"

#include "common/base/interner.h"
#include "common/stalls/mask.h"

enum { NOT_YET_KNOWN = UINT8_MAX };

/* Texts are interned, so their addresses tell them apart. */
typedef struct {
	const char *name;
	const char *file;
	uint64_t is_kernel;
} FunctionKey;

typedef struct {
	uint8_t purpose;
	bool polls;
	bool is_background;
} FunctionFacts;

typedef struct {
	PlaceId parent;
	uint32_t function;
} NodeKey;

typedef struct {
	Place place;
	uint8_t purpose;
	uint64_t samples;
} Node;

struct StallPlaces {
	GStringChunk *texts;
	Interner function_keys;
	Interner node_keys;
	GArray *functions; /* of FunctionFacts */
	GArray *nodes;     /* of Node */
};

StallPlaces *stall_places_new(void)
{
	StallPlaces *places = g_new(StallPlaces, 1);

	places->texts = g_string_chunk_new(16 << 10);
	interner_init(&places->function_keys, sizeof(FunctionKey));
	interner_init(&places->node_keys, sizeof(NodeKey));
	places->functions = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(FunctionFacts)), 1);
	places->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Node)), 1);
	return places;
}

void stall_places_free(StallPlaces *places)
{
	if (!places)
		return;
	g_string_chunk_free(places->texts);
	interner_clear(&places->function_keys);
	interner_clear(&places->node_keys);
	g_array_unref(places->functions);
	g_array_unref(places->nodes);
	g_free(places);
}

Place stall_places_get(const StallPlaces *places, PlaceId id)
{
	return g_array_index(places->nodes, Node, id).place;
}

uint32_t stall_places_count(const StallPlaces *places)
{
	return places->node_keys.count;
}

static uint32_t add_function(StallPlaces *places, const char *name, const char *file,
                             bool is_kernel)
{
	FunctionKey key = { g_string_chunk_insert_const(places->texts, name),
		            g_string_chunk_insert_const(places->texts, file), is_kernel };
	bool is_new;
	uint32_t id = interner_add(&places->function_keys, &key, &is_new);

	if (is_new) {
		FunctionFacts facts = { NOT_YET_KNOWN, is_kernel && kernel_function_polls(name),
			                function_works_in_background(name) };

		if (mask_is_name(name))
			facts = (FunctionFacts){ mask_purpose(file), mask_polls(file),
				                 mask_is_background(file) };
		g_array_append_val(places->functions, facts);
	}
	return id;
}

PlaceId stall_places_add(StallPlaces *places, PlaceId parent, const char *name, const char *file,
                         bool is_kernel)
{
	NodeKey key = { parent, add_function(places, name, file, is_kernel) };
	Place above = stall_places_get(places, parent);
	bool is_new;

	if (above.depth == UINT16_MAX)
		return parent;
	PlaceId id = interner_add(&places->node_keys, &key, &is_new);

	if (is_new) {
		FunctionFacts facts = g_array_index(places->functions, FunctionFacts, key.function);
		Node node = { { parent, is_kernel ? above.user_part : id, above.depth + 1,
			        above.polls || facts.polls,
			        above.is_background || facts.is_background },
			      NOT_YET_KNOWN,
			      0 };

		g_array_append_val(places->nodes, node);
	}
	return id;
}

static WaitPurpose purpose_of_last_frame(StallPlaces *places, PlaceId id)
{
	uint32_t function = ((const NodeKey *)interner_key(&places->node_keys, id))->function;
	const FunctionKey *key = interner_key(&places->function_keys, function);
	FunctionFacts *facts = &g_array_index(places->functions, FunctionFacts, function);

	if (facts->purpose == NOT_YET_KNOWN)
		facts->purpose = wait_purpose_of(key->name, key->file, key->is_kernel);
	return facts->purpose;
}

WaitPurpose stall_places_purpose(StallPlaces *places, PlaceId id)
{
	Node *node = &g_array_index(places->nodes, Node, id);

	if (node->purpose != NOT_YET_KNOWN)
		return node->purpose;
	node->purpose = PURPOSE_UNTOLD;
	for (PlaceId at = id; at; at = stall_places_get(places, at).parent) {
		WaitPurpose purpose = purpose_of_last_frame(places, at);

		node->purpose = MAX(node->purpose, purpose);
	}
	return node->purpose;
}

void stall_places_count_sample(StallPlaces *places, PlaceId id)
{
	g_array_index(places->nodes, Node, id).samples++;
}

uint64_t *stall_places_sum_samples(const StallPlaces *places)
{
	uint64_t *sums = g_new0(uint64_t, places->nodes->len);

	for (PlaceId id = places->nodes->len - 1; id > 0; id--) {
		const Node *node = &g_array_index(places->nodes, Node, id);

		sums[id] += node->samples;
		sums[node->place.parent] += sums[id];
	}
	return sums;
}

PlaceId stall_places_shared(const StallPlaces *places, PlaceId a, PlaceId b)
{
	while (a != b) {
		if (a > b)
			a = stall_places_get(places, a).parent;
		else
			b = stall_places_get(places, b).parent;
	}
	return a;
}
