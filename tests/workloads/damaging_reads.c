/*
 * Preloaded into what reads another process, it makes that process's memory look damaged. The first
 * reads are left alone, so that the reader gets far enough to trust it.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h> /* for struct iovec, without a declaration of the call */
#include <sys/syscall.h>
#include <unistd.h>

enum { GOOD_READS = 400, READS_A_DAMAGED_ONE = 16, BYTES_A_FAULT = 128 };

static void damage(unsigned char *bytes, size_t size, unsigned *seed)
{
	size_t at = rand_r(seed) % size;

	if (rand_r(seed) % 2)
		bytes[at] ^= 1 << rand_r(seed) % 8;
	else
		memset(bytes + at, rand_r(seed) % 2 ? 0xff : 0, size - at < 4 ? size - at : 4);
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *here, unsigned long here_count,
                         const struct iovec *there, unsigned long there_count, unsigned long flags)
{
	static unsigned reads, seed;
	ssize_t size =
		syscall(SYS_process_vm_readv, pid, here, here_count, there, there_count, flags);

	if (!reads++)
		seed = strtoul(getenv("DAMAGE_SEED") ?: "0", NULL, 10);
	if (size > 0 && reads > GOOD_READS && rand_r(&seed) % READS_A_DAMAGED_ONE == 0)
		for (size_t done = 0; done < here->iov_len; done += BYTES_A_FAULT)
			damage(here->iov_base, here->iov_len, &seed);
	return size;
}
