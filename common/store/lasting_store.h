/* A store that carries on in a new file when its own is emptied, deleted, renamed or replaced. */
#pragma once

#include "common/store/store.h"

typedef struct LastingStore LastingStore;

/* Takes the first store, whose file is open with O_RDWR. `context` must outlive the result. */
LastingStore *lasting_store_new(Store *first, StoreMaker make, const void *context);
void lasting_store_free(LastingStore *lasting);

/* Each of these looks after the file too, and fails if it is lost and no other can be had. */
bool lasting_store_append(LastingStore *lasting, GBytes *block, GError **error);
bool lasting_store_sync(LastingStore *lasting, GError **error);

/* The file that is written now, until the next call. -1 once it is lost for good. */
int lasting_store_fd(const LastingStore *lasting);

/* How many of the run's samples went with a lost file. */
uint64_t lasting_store_lacks(const LastingStore *lasting);

/* Where a process carries on if something else has taken the name: app.stk gives app.PID.stk. */
char *lasting_store_spare_path(const char *path, pid_t writer);
