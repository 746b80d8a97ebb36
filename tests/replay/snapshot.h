/* One moment of a thread: all that a walker gets to see. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

typedef struct {
	struct user_regs_struct registers; /* which begin as the kernel's pt_regs do */
	bool is_main_thread;
	uint64_t main_stack_top;
	/* Reads from one page. False if that is not there. */
	bool (*read_page)(void *context, uint64_t address, void *to, size_t size);
	void *context;
} Snapshot;

enum { SNAPSHOT_PAGE_SIZE = 4096 };

/* False if a page is not there. */
static inline bool snapshot_read(const Snapshot *snapshot, uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t room = SNAPSHOT_PAGE_SIZE - (address + done) % SNAPSHOT_PAGE_SIZE;
		size_t part = size - done < room ? size - done : room;

		if (!snapshot->read_page(snapshot->context, address + done, (char *)to + done,
		                         part))
			return false;
		done += part;
	}
	return true;
}
