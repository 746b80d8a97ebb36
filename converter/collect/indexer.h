/* Brings the indexes of the archive's files up to date, one by one, on a thread of its own. */
#pragma once

#include "common/net/hub.h"
#include "converter/collect/archive_indexes.h"

typedef struct Indexer Indexer;

/* The hub is woken when a file is done. Both must outlive the indexer. */
Indexer *indexer_new(ArchiveIndexes *indexes, Hub *hub);

/* It first gives the files that wait a few seconds. The next collector sees to the rest. */
void indexer_free(Indexer *indexer);

/* Begins the next file, unless one is under way. */
void indexer_carry_on(Indexer *indexer);
