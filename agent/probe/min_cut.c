/*
 * Edmonds and Karp's maximum flow. Each arc's reverse has endless room, so no path comes back to
 * the source's side of the cut, to cross it again.
 */
#include "agent/probe/min_cut.h"

enum { MAX_PATHS = 4096, NO_ARC = 0 };

/* The reverse of an arc is its neighbour in the array: their indexes differ in the last bit. */
typedef struct {
	uint32_t to;
	uint32_t next; /* from the same vertex */
	int64_t room;
} Arc;

typedef struct {
	uint32_t first_arc;
	uint32_t reached_by;
	bool is_reached;
} Vertex;

struct MinCut {
	GArray *arcs;
	Vertex *vertices;
	uint32_t vertex_count;
};

MinCut *min_cut_new(uint32_t vertex_count)
{
	MinCut *cut = g_new(MinCut, 1);

	*cut = (MinCut){ g_array_new(FALSE, TRUE, sizeof(Arc)), g_new0(Vertex, vertex_count),
		         vertex_count };
	g_array_set_size(cut->arcs, 2); /* NO_ARC and its reverse */
	return cut;
}

void min_cut_free(MinCut *cut)
{
	g_array_unref(cut->arcs);
	g_free(cut->vertices);
	g_free(cut);
}

static Arc *arc_at(const MinCut *cut, uint32_t index)
{
	return &g_array_index(cut->arcs, Arc, index);
}

static void append_arc(MinCut *cut, uint32_t tail, uint32_t head, int64_t room)
{
	Arc arc = { head, cut->vertices[tail].first_arc, room };

	cut->vertices[tail].first_arc = cut->arcs->len;
	g_array_append_val(cut->arcs, arc);
}

void min_cut_add_arc(MinCut *cut, uint32_t from, uint32_t to, int64_t cost)
{
	append_arc(cut, from, to, cost);
	append_arc(cut, to, from, CANNOT_CUT);
}

static void reach_from(MinCut *cut, uint32_t source)
{
	g_autofree uint32_t *queue = g_new(uint32_t, cut->vertex_count);
	uint32_t count = 1;

	for (uint32_t i = 0; i < cut->vertex_count; i++)
		cut->vertices[i].is_reached = i == source;
	queue[0] = source;
	for (uint32_t done = 0; done < count; done++) {
		for (uint32_t index = cut->vertices[queue[done]].first_arc; index != NO_ARC;
		     index = arc_at(cut, index)->next) {
			const Arc *arc = arc_at(cut, index);
			Vertex *vertex = &cut->vertices[arc->to];

			if (!arc->room || vertex->is_reached)
				continue;
			vertex->is_reached = true;
			vertex->reached_by = index;
			queue[count++] = arc->to;
		}
	}
}

/* Gives how much more flows. */
static int64_t fill_path(MinCut *cut, uint32_t source, uint32_t sink)
{
	int64_t room = CANNOT_CUT;

	for (uint32_t at = sink; at != source;
	     at = arc_at(cut, cut->vertices[at].reached_by ^ 1)->to)
		room = MIN(room, arc_at(cut, cut->vertices[at].reached_by)->room);
	for (uint32_t at = sink; at != source;) {
		uint32_t index = cut->vertices[at].reached_by;

		arc_at(cut, index)->room -= room;
		arc_at(cut, index ^ 1)->room += room;
		at = arc_at(cut, index ^ 1)->to;
	}
	return room;
}

bool min_cut_solve(MinCut *cut, uint32_t source, uint32_t sink)
{
	int64_t flow = 0;

	for (int paths = 0; paths < MAX_PATHS && flow < CANNOT_CUT; paths++) {
		reach_from(cut, source);
		if (!cut->vertices[sink].is_reached)
			return true;
		flow += fill_path(cut, source, sink);
	}
	return false;
}

bool min_cut_parts(const MinCut *cut, uint32_t from, uint32_t to)
{
	return cut->vertices[from].is_reached && !cut->vertices[to].is_reached;
}
