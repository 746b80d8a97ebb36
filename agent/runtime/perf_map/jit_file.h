/* Follows one perf map or jitdump as its runtime writes it, within limits of memory and work. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "common/jit/names.h"

enum {
	JIT_FILE_MAX_MEMORY = 64 << 20,
	JIT_FILE_READ_BURST = 16 << 20,
	JIT_FILE_READ_RATE = 1 << 20, /* bytes a second, after the burst */
};

typedef enum { JIT_PERF_MAP, JIT_DUMP } JitFormat;
typedef enum { JIT_FILE_SOUND, JIT_FILE_TOO_LARGE, JIT_FILE_DAMAGED } JitFileState;

typedef struct JitFile JitFile;

/* `clock_lead_ns` is how far the writer's monotonic clock is ahead of the agent's. */
JitFile *jit_file_new(JitFormat format, int inotify_fd, int64_t clock_lead_ns);
void jit_file_free(JitFile *file);

/* Takes over the descriptor and reads it. If there was a file before, this one succeeds it. */
void jit_file_open(JitFile *file, int fd);

/* Lets go of the file and its names, but not of the account of work done. */
void jit_file_close(JitFile *file);

bool jit_file_is_open(const JitFile *file);
bool jit_file_is_same(const JitFile *file, const struct stat *status);

/* Its inotify watch, or -1. */
int jit_file_watch(const JitFile *file);

/* Takes in what has been written since the last call. */
void jit_file_refresh(JitFile *file);

/* Forgets what only samples from long before this time could need. */
void jit_file_sweep(JitFile *file, int64_t now_ns);

/* What was at the address at that time, or NULL. It lasts until the file is next changed. */
const JitCode *jit_file_find(const JitFile *file, uint64_t address, int64_t time_ns);

JitFileState jit_file_state(const JitFile *file);
size_t jit_file_memory(const JitFile *file);

/* When a file was last written, by the monotonic clock. */
int64_t jit_file_written_ns(const struct stat *status);
