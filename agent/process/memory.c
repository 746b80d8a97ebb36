#include "agent/process/memory.h"

#include <errno.h>
#include <string.h>

#include "agent/process/procfs.h"

enum { SMALLEST_PAGE_SIZE = 4096 };

static bool read_through(pid_t thread, const struct iovec *pieces, size_t count, void *to,
                         size_t size)
{
	struct iovec here = { to, size };

	errno = EFAULT;
	return process_vm_readv(thread, &here, 1, pieces, count, 0) == (ssize_t)size;
}

bool process_memory_gather(ProcessMemory *memory, const struct iovec *pieces, size_t count,
                           void *to)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += pieces[i].iov_len;
	if (memory->thread && read_through(memory->thread, pieces, count, to, size))
		return true;
	/* A main thread that has exited has given up the memory. */
	if (memory->thread && errno == ESRCH) {
		memory->thread = procfs_live_thread(memory->thread);
		if (memory->thread && read_through(memory->thread, pieces, count, to, size))
			return true;
	}
	if (!memory->thread && count == 1 &&
	    remains_read(memory->remains, (uintptr_t)pieces->iov_base, to, size))
		return true;
	memory->is_denied |= memory->thread && (errno == EPERM || errno == ENOSYS);
	memory->failed = true;
	memset(to, 0, size);
	return false;
}

bool process_memory_read(ProcessMemory *memory, uint64_t address, void *to, size_t size)
{
	return process_memory_gather(memory, &(struct iovec){ (void *)address, size }, 1, to);
}

uint64_t process_memory_number(ProcessMemory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	process_memory_read(memory, address, &number, MIN(size, sizeof number));
	return number;
}

void *process_memory_copy(ProcessMemory *memory, uint64_t address, size_t size)
{
	g_autofree char *bytes = g_malloc(size + 1);

	bytes[size] = '\0';
	return process_memory_read(memory, address, bytes, size) ? g_steal_pointer(&bytes) : NULL;
}

char *process_memory_text(ProcessMemory *memory, uint64_t address, size_t most)
{
	g_autofree char *text = g_malloc0(most + 1);

	/* The page after its end may not be mapped. */
	for (size_t done = 0; done < most && strlen(text) == done;) {
		size_t size = MIN(most - done,
		                  SMALLEST_PAGE_SIZE - (address + done) % SMALLEST_PAGE_SIZE);

		if (!process_memory_read(memory, address + done, text + done, size))
			return NULL;
		done += size;
	}
	return g_strdup(text);
}
