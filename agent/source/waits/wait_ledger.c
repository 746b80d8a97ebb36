/*
 * For each thread and each way to wait, what has been written plus what is owed equals the time
 * that the scheduler's sums show since the account was opened. So the totals are exact, however
 * seldom a visit comes, and visits only decide which stack is paid. A thread's times add to its
 * debts. A wait that is known to go on is paid as it goes. The rest goes to the next stack that is
 * found waiting in that way, and to "too short to sample" if none comes. One sum can lag behind the
 * other and make a debt negative for a moment; it is then held back from the other way's payments.
 */
#include "agent/source/waits/wait_ledger.h"

#include "common/base/clock.h"

/* A thread that started longer ago was no target then, or a visit would have found it. */
#define MAX_NEW_THREAD_AGE_NS (2 * NS_PER_SECOND)

/* A debt as long as this many intervals is no accident of sampling. */
enum { MAX_UNSEEN_VISITS = 25 };
enum { BLOCKED, RUNNABLE, WAY_COUNT, NO_WAY = WAY_COUNT };

typedef struct {
	struct thread_times times;
	int64_t time_ns;
	int64_t unqueued_ns; /* when it was last known to be in no run queue */
	int64_t advance_ns;  /* of a turn in the queue, counted before the scheduler has */
	int64_t owed_ns[WAY_COUNT];
	KeptSample last_seen[WAY_COUNT];
	KeptSample unsampled;
	int open_way; /* of the wait that it was last found in */
	int64_t open_since_ns;
} Account;

struct WaitLedger {
	WaitLedgerConfig config;
	GHashTable *accounts; /* by TID */
};

static void account_free(void *pointer)
{
	Account *account = pointer;

	for (int way = 0; way < WAY_COUNT; way++)
		kept_sample_clear(&account->last_seen[way]);
	kept_sample_clear(&account->unsampled);
	g_free(account);
}

WaitLedger *wait_ledger_new(const WaitLedgerConfig *config)
{
	WaitLedger *ledger = g_new0(WaitLedger, 1);

	ledger->config = *config;
	ledger->accounts = g_hash_table_new_full(NULL, NULL, NULL, account_free);
	return ledger;
}

void wait_ledger_free(WaitLedger *ledger)
{
	if (!ledger)
		return;
	g_hash_table_unref(ledger->accounts);
	g_free(ledger);
}

static void pay(WaitLedger *ledger, Account *account, int way, const KeptSample *stack,
                int64_t until_ns, int64_t amount_ns, Sleeps sleeps)
{
	if (amount_ns <= 0)
		return;
	account->owed_ns[way] -= amount_ns;
	kept_sample_write_wait(stack, ledger->config.writer,
	                       way == BLOCKED ? SAMPLE_BLOCKED : SAMPLE_RUNNABLE, until_ns,
	                       amount_ns, sleeps);
}

static int64_t payable_ns(const Account *account, int way)
{
	return account->owed_ns[way] + MIN(account->owed_ns[!way], 0);
}

/* What no stack has claimed. At the thread's end, a small rest goes to the last one. */
static void pay_unseen(WaitLedger *ledger, Account *account, bool is_closing, int64_t interval_ns)
{
	for (int way = 0; way < WAY_COUNT; way++) {
		int64_t amount_ns = payable_ns(account, way);
		bool is_large = amount_ns > MAX_UNSEEN_VISITS * interval_ns;
		const KeptSample *last = &account->last_seen[way];

		if (is_large || is_closing)
			pay(ledger, account, way,
			    is_large || !last->tid ? &account->unsampled : last, account->time_ns,
			    amount_ns, SLEEPS_UNTOLD);
	}
}

static Account *open_account(WaitLedger *ledger, const SampleToWrite *sample,
                             const struct thread_times *times)
{
	Account *account = g_new0(Account, 1);
	int64_t start_ns = (int64_t)times->start_ns;
	bool is_new =
		start_ns >= MAX(ledger->config.start_ns, sample->time_ns - MAX_NEW_THREAD_AGE_NS);

	account->times = is_new ? (struct thread_times){ .start_ns = start_ns } : *times;
	account->unqueued_ns = account->time_ns = is_new ? start_ns : sample->time_ns;
	account->open_way = NO_WAY;
	g_hash_table_insert(ledger->accounts, GUINT_TO_POINTER(sample->thread.tid), account);
	return account;
}

/* The scheduler counts a throttled thread as queued. */
static bool is_in_queue(const struct thread_times *times)
{
	return times->state == THREAD_RUNNABLE || times->state == THREAD_THROTTLED;
}

/*
 * The scheduler counts a turn in the queue when it is over. Linux 6.12 now and then counts the
 * sleep before it too, so its sum is believed only as far as the visits allow.
 */
static int64_t take_runnable_ns(Account *account, const struct thread_times *times, int64_t time_ns)
{
	bool is_queued = is_in_queue(times);
	int64_t counted_ns = (int64_t)(times->runnable_ns - account->times.runnable_ns);
	int64_t new_ns = MIN(counted_ns, time_ns - account->unqueued_ns) - account->advance_ns;

	if (counted_ns || !is_queued)
		account->advance_ns = 0;
	if (!is_queued)
		account->unqueued_ns = time_ns;
	return MAX(new_ns, 0);
}

static void add_debts(Account *account, const struct thread_times *times, int64_t time_ns)
{
	const struct thread_times *before = &account->times;
	int64_t runnable_ns = take_runnable_ns(account, times, time_ns);
	int64_t rest_ns = time_ns - account->time_ns - (int64_t)(times->cpu_ns - before->cpu_ns) -
	                  runnable_ns;
	bool has_slept = times->sleeps != before->sleeps || before->state == THREAD_BLOCKED;

	account->owed_ns[RUNNABLE] += runnable_ns;
	/*
	 * If it never slept, the rest is a turn in the queue that is not over, or the hypervisor's.
	 */
	account->owed_ns[has_slept ? BLOCKED : RUNNABLE] += rest_ns;
	if (!has_slept && is_in_queue(times))
		account->advance_ns += MAX(rest_ns, 0);
	account->times = *times;
	account->time_ns = time_ns;
}

void wait_ledger_add_times(WaitLedger *ledger, const SampleToWrite *sample,
                           const struct thread_times *times, int64_t interval_ns)
{
	void *tid = GUINT_TO_POINTER(sample->thread.tid);
	Account *account = g_hash_table_lookup(ledger->accounts, tid);
	SampleToWrite unsampled = { .thread = sample->thread,
		                    .frames = &ledger->config.unsampled,
		                    .frame_count = 1,
		                    .end = STACK_NO_USER_PART };

	if (!account || account->times.start_ns != times->start_ns)
		account = open_account(ledger, sample, times);
	kept_sample_set(&account->unsampled, ledger->config.modules, &unsampled);
	/* A thread can be moved to another cgroup in the middle of a wait. */
	for (int way = 0; way < WAY_COUNT; way++)
		kept_sample_move(&account->last_seen[way], &sample->thread);

	int64_t same_until_ns = (int64_t)MIN(times->same_wait_until_ns, (uint64_t)sample->time_ns);
	int64_t same_ns = same_until_ns - account->time_ns;
	int way = account->open_way;

	if (way == BLOCKED)
		account->unqueued_ns = MAX(account->unqueued_ns, same_until_ns);
	add_debts(account, times, sample->time_ns);
	if (way != NO_WAY)
		pay(ledger, account, way, &account->last_seen[way], same_until_ns,
		    MIN(same_ns, payable_ns(account, way)), SLEEPS_NONE);
	if (same_until_ns < sample->time_ns)
		account->open_way = NO_WAY;
	if (times->state == THREAD_GONE) {
		pay_unseen(ledger, account, true, interval_ns);
		g_hash_table_remove(ledger->accounts, tid);
	}
}

void wait_ledger_add_stack(WaitLedger *ledger, const SampleToWrite *sample)
{
	Account *account =
		g_hash_table_lookup(ledger->accounts, GUINT_TO_POINTER(sample->thread.tid));
	int way = sample->kind == SAMPLE_BLOCKED ? BLOCKED : RUNNABLE;

	if (!account)
		return;
	if (sample->sleeps != SLEEPS_NONE)
		account->open_since_ns = account->time_ns;
	account->open_way = way;
	kept_sample_set(&account->last_seen[way], ledger->config.modules, sample);
	/* Readers learn of the thread's sleeps only from a sample, so it gets a nanosecond at
	 * least. */
	pay(ledger, account, way, &account->last_seen[way], account->time_ns,
	    MAX(payable_ns(account, way), sample->sleeps > SLEEPS_NONE), sample->sleeps);
}

int64_t wait_ledger_end_wait(WaitLedger *ledger, uint32_t tid, int64_t seen_ns)
{
	Account *account = g_hash_table_lookup(ledger->accounts, GUINT_TO_POINTER(tid));

	if (!account || account->open_way != BLOCKED)
		return 0;
	/* The next times will bring that debt. */
	pay(ledger, account, BLOCKED, &account->last_seen[BLOCKED], seen_ns,
	    seen_ns - account->time_ns, SLEEPS_NONE);
	account->unqueued_ns = MAX(account->unqueued_ns, seen_ns);
	account->open_way = NO_WAY;
	return account->open_since_ns;
}

void wait_ledger_settle(WaitLedger *ledger, int64_t silent_since_ns, int64_t interval_ns)
{
	GHashTableIter iterator;
	Account *account;

	g_hash_table_iter_init(&iterator, ledger->accounts);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&account)) {
		bool is_closing = account->time_ns < silent_since_ns;

		pay_unseen(ledger, account, is_closing, interval_ns);
		if (is_closing)
			g_hash_table_iter_remove(&iterator);
	}
}
