/*
 * A profile's stacks merged by function, as a flame graph shows them. The tree holds only the shape
 * and the node where each sample ends, so one tree serves every metric and any part of the samples.
 */
#pragma once

#include "converter/export/exporter.h"
#include "converter/wording/names.h"

typedef uint32_t CallNodeId; /* 0 is the root, which stands for everything */
typedef uint32_t CallSiteId;

typedef enum {
	SITE_GROUP, /* a process, thread or label, or any other frame with no code */
	SITE_NATIVE,
	SITE_INLINED,
	SITE_KERNEL,
	SITE_JIT,
	SITE_INTERPRETED,
	SITE_SPAN,
	SITE_TRUNCATED,
	SITE_PRUNED, /* stands for the callees that call_tree_prune() left out */
	SITE_KIND_COUNT,
} SiteKind;

/* What a node shows. Texts belong to the tree's Names, and are "" if unknown. */
typedef struct {
	FunctionName name;
	const char *module; /* its file name */
	const char *function_file;
	const char *file; /* of `line` */
	uint32_t start_line;
	uint32_t line;     /* 0 unless lines are told apart */
	uint32_t kind;     /* a SiteKind */
	uint32_t is_group; /* made by the grouping, not from a frame */
} CallSite;

/* A parent's id is always lower than its child's. */
typedef struct {
	CallNodeId parent;
	CallSiteId site;
} CallNode;

typedef struct {
	const Profile *profile;
	Names *names;
	Interner sites;
	Interner nodes;           /* ids run from 1 to `.count` */
	CallNodeId *sample_nodes; /* by SampleId */
} CallTree;

/* Follows the options' grouping, `lines` and `inverted`. Groups stay at the root when inverted. */
CallTree *call_tree_new(const Profile *profile, Names *names, const ExportOptions *options);

/* A tree with only its root, where all samples end. */
CallTree *call_tree_new_empty(const Profile *profile, Names *names);
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

CallSite call_tree_describe_frame(const CallTree *tree, Frame frame, bool lines);

/* A site with no code behind it. */
CallSite call_tree_make_site(const CallTree *tree, const char *name, SiteKind kind);
CallNodeId call_tree_add(CallTree *tree, CallNodeId parent, const CallSite *site);

/* Continues `node` with the stack's frames. Gives the last. */
CallNodeId call_tree_add_stack(CallTree *tree, CallNodeId node, StackId stack, bool lines);

/* A new array, by CallNodeId, of the metric's sum over the samples that end at each node. */
int64_t *call_tree_own_values(const CallTree *tree, MetricId metric);

/* Adds to each node's value those of all nodes below it. */
void call_tree_add_up(const CallTree *tree, int64_t *values);

/* Both steps in one. */
int64_t *call_tree_totals(const CallTree *tree, MetricId metric);

/* Each node's children, as a list that ends with 0. */
typedef struct {
	CallNodeId *first;
	CallNodeId *next;
} CallChildren;

CallChildren call_tree_children(const CallTree *tree);
void call_children_clear(CallChildren *children);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CallChildren, call_children_clear)

/* Whether it is [woken by THREAD]. */
bool call_site_marks_waker(const CallSite *site);

/* The name, then " (file.c:12)" if the site has a line. To be freed. */
char *call_site_label(const CallSite *site, const char *name);

static inline CallNode call_tree_node(const CallTree *tree, CallNodeId id)
{
	return *(const CallNode *)interner_key(&tree->nodes, id);
}

/* Valid until the next call_tree_add(). The root has none. */
static inline const CallSite *call_tree_site(const CallTree *tree, CallNodeId node)
{
	return interner_key(&tree->sites, call_tree_node(tree, node).site);
}
