/* Appends the blocks of an undamaged trace to a new ring of 16 MiB. usage: copy_to_ring TRACE RING
 */
#include <fcntl.h>

#include "common/base/error.h"
#include "common/trace/ring_file.h"

int main(int argc, char **argv)
{
	g_autofree char *trace = NULL;
	BlockHeader header;
	size_t size;

	if (argc != 3 || !g_file_get_contents(argv[1], &trace, &size, NULL))
		return EXIT_USAGE;
	RingFile ring = ring_file_plan(open(argv[2], O_RDWR | O_CREAT | O_EXCL, 0600), 16 << 20);
	if (!ring_file_allocate(&ring))
		g_error("cannot make the ring");
	for (size_t at = TRACE_FILE_HEADER_SIZE; at < size; at += block_size(&header)) {
		block_header_parse(trace + at, &header);
		g_autoptr(GBytes) block = g_bytes_new(trace + at, block_size(&header));

		if (!ring_file_append(&ring, block))
			g_error("cannot write the ring");
	}
	ring_file_clear(&ring);
	return EXIT_DONE;
}
