/* Recognising a dump from outside, for a scan of the log folder. */
#pragma once

#include "base/span.h"

/* Whether the name is rank_R. `rank` may be NULL. */
bool detect_rank_name(struct span name, int *rank);

/* A folder is a dump if this is true of one of its entries. It touches the disk only if the name fits. */
bool detect_rank_folder(const char *folder, const char *entry);
