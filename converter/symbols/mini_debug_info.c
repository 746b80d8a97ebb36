#include "converter/symbols/mini_debug_info.h"

#include <lzma.h>

#include "common/base/error.h"
#include "common/base/fd.h"

enum { MAX_SIZE = 512 << 20, PIECE_SIZE = 64 << 10 };

static bool unpack(GBytes *packed, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_SIZE, 0);
	uint8_t piece[PIECE_SIZE];

	stream.next_in = g_bytes_get_data(packed, &stream.avail_in);
	while (status == LZMA_OK && stream.total_out < MAX_SIZE) {
		stream.next_out = piece;
		stream.avail_out = sizeof piece;
		status = lzma_code(&stream, LZMA_FINISH);
		if (!fd_write_all(fd, piece, sizeof piece - stream.avail_out))
			status = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

ElfImage *mini_debug_info_open(const FoundFile *file, GError **error)
{
	g_autoptr(GBytes) packed = found_file_section(file, ".gnu_debugdata", MAX_SIZE);

	if (!packed)
		return NULL;
	auto_fd int fd = fd_from_memory(NULL, 0);
	ElfImage *image =
		unpack(packed, fd) ? elf_image_new(fd_steal(&fd), file->path, NULL) : NULL;

	if (!image)
		g_set_error(error, STACKTAP_ERROR, ERROR_CORRUPT,
		            "%s is damaged: its section .gnu_debugdata cannot be read", file->path);
	return image;
}
