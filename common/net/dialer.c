#include "common/net/dialer.h"

#include <errno.h>

#include "common/base/error.h"

#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_SECOND)
#define LOOKUP_POLL_NS (10 * NS_PER_MS)

/* getaddrinfo() cannot be interrupted, so it gets a thread that can be left behind. */
typedef struct {
	Address address;
	AddressList *result;
	GError *error;
	int is_done;
} Lookup;

struct Dialer {
	Hub *hub;
	Address address;
	Lookup *lookup;
	const AddressList *untried;
	bool has_begun; /* to try the look-up's results */
	const Link *link;
	GError *failure; /* the most telling one of this round */
	int64_t pause_ns;
	int64_t retry_ns;
};

static void lookup_clear(void *data)
{
	Lookup *lookup = data;

	g_clear_pointer(&lookup->result, freeaddrinfo);
	g_clear_error(&lookup->error);
}

static void lookup_release(Lookup *lookup)
{
	g_atomic_rc_box_release_full(lookup, lookup_clear);
}

static void *look_up(void *data)
{
	Lookup *lookup = data;

	lookup->result = address_resolve(&lookup->address, &lookup->error);
	g_atomic_int_set(&lookup->is_done, true);
	lookup_release(lookup);
	return NULL;
}

static Lookup *lookup_start(const Address *address)
{
	Lookup *lookup = g_atomic_rc_box_new0(Lookup);

	lookup->address = *address;
	GThread *thread =
		g_thread_try_new("look-up", look_up, g_atomic_rc_box_acquire(lookup), NULL);
	if (thread)
		g_thread_unref(thread);
	else
		look_up(lookup);
	return lookup;
}

Dialer *dialer_new(Hub *hub, const Address *address)
{
	Dialer *dialer = g_new(Dialer, 1);

	*dialer = (Dialer){ .hub = hub, .address = *address, .pause_ns = FIRST_PAUSE_NS };
	return dialer;
}

void dialer_free(Dialer *dialer)
{
	if (!dialer)
		return;
	g_clear_pointer(&dialer->lookup, lookup_release);
	g_clear_error(&dialer->failure);
	g_free(dialer);
}

void dialer_hurry(Dialer *dialer)
{
	dialer->pause_ns = FIRST_PAUSE_NS;
	dialer->retry_ns = 0;
}

/* That one of a name's addresses has no listener says less than what another one answered. */
static void note_failure(Dialer *dialer, const GError *cause, bool was_answered, const char *hint)
{
	if (dialer->failure && !was_answered)
		return;
	g_clear_error(&dialer->failure);
	g_set_error(&dialer->failure, STACKTAP_ERROR, ERROR_FAILED, "%s%s", cause->message, hint);
}

void dialer_note_closed(Dialer *dialer, const Link *link)
{
	bool is_refused = g_str_equal(link->ending->message, g_strerror(ECONNREFUSED));
	bool hung_up = g_error_matches(link->ending, STACKTAP_ERROR, ERROR_ABSENT);
	const char *hint = "";

	if (is_refused)
		hint = "; check the address, and that the other end runs";
	else if (hung_up && !link->is_greeted && !link->config->key)
		hint = "; if it has a key, give the same --key-file here";
	note_failure(dialer, link->ending, !is_refused, hint);
	if (link->is_greeted)
		dialer->untried = NULL;
	dialer->link = NULL;
}

static void try_addresses(Dialer *dialer)
{
	if (!dialer->has_begun) {
		dialer->has_begun = true;
		dialer->untried = dialer->lookup->result;
		dialer->failure = g_steal_pointer(&dialer->lookup->error);
	}
	for (; dialer->untried && !dialer->link; dialer->untried = dialer->untried->ai_next) {
		g_autoptr(GError) cause = NULL;

		dialer->link = hub_connect(dialer->hub, dialer->untried, &cause);
		if (cause)
			note_failure(dialer, cause, false, "");
	}
}

int64_t dialer_advance(Dialer *dialer, GError **error)
{
	int64_t now_ns = monotonic_ns();

	if (dialer->link)
		return INT64_MAX;
	if (now_ns < dialer->retry_ns)
		return dialer->retry_ns - now_ns;
	if (!dialer->lookup)
		dialer->lookup = lookup_start(&dialer->address);
	if (!g_atomic_int_get(&dialer->lookup->is_done))
		return LOOKUP_POLL_NS;
	try_addresses(dialer);
	if (dialer->link)
		return INT64_MAX;

	g_propagate_error(error, g_steal_pointer(&dialer->failure));
	g_clear_pointer(&dialer->lookup, lookup_release);
	dialer->has_begun = false;
	/* At random, so that a fleet does not return all at once. */
	dialer->retry_ns = now_ns + (int64_t)(g_random_double_range(0.5, 1) * dialer->pause_ns);
	dialer->pause_ns = MIN(2 * dialer->pause_ns, LONGEST_PAUSE_NS);
	return dialer->retry_ns - now_ns;
}
