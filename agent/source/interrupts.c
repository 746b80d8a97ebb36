#include "agent/source/interrupts.h"

enum { MAX_KNOWN_ADDRESSES = 1 << 14 };

typedef enum {
	CLUE_NONE = 1 << 0,
	CLUE_HARD_INTERRUPT = 1 << 1,
	CLUE_SOFT_INTERRUPT = 1 << 2,
	CLUE_TIMER = 1 << 3,
	CLUE_NETWORK = 1 << 4,
	CLUE_DISK = 1 << 5,
	CLUE_LOOPBACK = 1 << 6,
	CLUE_SENDS = 1 << 7,
	CLUE_TRACER = 1 << 8,
} Clue;

/* By the beginnings of the kernel's names. */
static const struct {
	const char *name;
	Clue clue;
} CLUES[] = {
	{ "asm_sysvec_", CLUE_HARD_INTERRUPT },
	{ "asm_common_interrupt", CLUE_HARD_INTERRUPT },
	{ "fred_sysvec_", CLUE_HARD_INTERRUPT },
	{ "common_interrupt", CLUE_HARD_INTERRUPT },
	{ "sysvec_", CLUE_HARD_INTERRUPT },
	{ "el0_interrupt", CLUE_HARD_INTERRUPT },
	{ "el1_interrupt", CLUE_HARD_INTERRUPT },
	{ "gic_handle_irq", CLUE_HARD_INTERRUPT },
	{ "handle_softirqs", CLUE_SOFT_INTERRUPT },
	{ "__do_softirq", CLUE_SOFT_INTERRUPT },
	{ "__softirqentry_text_start", CLUE_SOFT_INTERRUPT },
	{ "hrtimer_interrupt", CLUE_TIMER },
	{ "hrtimer_run_", CLUE_TIMER },
	{ "call_timer_fn", CLUE_TIMER },
	{ "net_rx_action", CLUE_NETWORK },
	{ "process_backlog", CLUE_LOOPBACK },
	{ "__dev_queue_xmit", CLUE_SENDS },
	{ "netif_rx", CLUE_SENDS },
	{ "blk_update_request", CLUE_DISK },
	{ "blk_mq_end_request", CLUE_DISK },
	{ "copy_from_user_nofault", CLUE_TRACER },
	{ "bpf_probe_read_", CLUE_TRACER },
	{ "bpf_ringbuf_", CLUE_TRACER },
};

struct Interrupts {
	Sampler *sampler;
	GHashTable *clues; /* by kernel address */
};

Interrupts *interrupts_new(Sampler *sampler)
{
	return g_memdup2(&(Interrupts){ sampler, g_hash_table_new(NULL, NULL) },
	                 sizeof(Interrupts));
}

void interrupts_free(Interrupts *interrupts)
{
	if (!interrupts)
		return;
	g_hash_table_unref(interrupts->clues);
	g_free(interrupts);
}

static Clue clue_at(Interrupts *interrupts, uint64_t address)
{
	Clue clue =
		GPOINTER_TO_UINT(g_hash_table_lookup(interrupts->clues, GSIZE_TO_POINTER(address)));

	if (clue)
		return clue;
	const char *name = sampler_name_kernel_address(interrupts->sampler, address - 1);

	clue = CLUE_NONE;
	for (size_t i = 0; i < G_N_ELEMENTS(CLUES); i++)
		if (g_str_has_prefix(name, CLUES[i].name))
			clue = CLUES[i].clue;
	if (g_hash_table_size(interrupts->clues) == MAX_KNOWN_ADDRESSES)
		g_hash_table_remove_all(interrupts->clues);
	g_hash_table_insert(interrupts->clues, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(clue));
	return clue;
}

/* NULL if it is the running task's own doing. */
static const char *name_interrupt(unsigned clues)
{
	/* A packet for this host is delivered by its sender, though in a soft interrupt. */
	bool is_own_packet = clues & CLUE_LOOPBACK && clues & CLUE_SENDS;

	if (!(clues & CLUE_HARD_INTERRUPT) && (!(clues & CLUE_SOFT_INTERRUPT) || is_own_packet))
		return NULL;
	if (clues & CLUE_NETWORK)
		return "the network";
	if (clues & CLUE_DISK)
		return "a disk";
	return clues & CLUE_TIMER ? "a timer" : "an interrupt";
}

Interrupt interrupts_find(Interrupts *interrupts, const RawSample *raw)
{
	unsigned clues = 0;
	size_t depth = 0;
	bool is_of_tracer = false;

	/* What lies beyond a hard interrupt is only what it has interrupted. */
	for (size_t i = 0; i < raw->header->kernel_count && !(clues & CLUE_HARD_INTERRUPT); i++) {
		Clue clue = clue_at(interrupts, raw->kernel_frames[i]);

		clues |= clue;
		is_of_tracer |= clue == CLUE_TRACER && !depth;
		depth = clue & (CLUE_HARD_INTERRUPT | CLUE_SOFT_INTERRUPT) ? i + 1 : depth;
	}
	return (Interrupt){ name_interrupt(clues), depth, is_of_tracer };
}
