/* Reads bytes that were left on disk, a slice at a time. It does not depend on the run, which may go. */
#pragma once

#include "streams/runs/log_file.h"

struct fetch {
    char *path;
    ino_t inode;
    struct extent extent;
    struct blob *bytes; /* what has been read so far; NULL before the first step */
};

struct fetch fetch_begin(const struct log_file *file, struct extent extent);

/* It fails if the file has gone, shrunk or been replaced. Once done, it stays so. */
enum outcome fetch_step(struct fetch *fetch, struct error *err);

void fetch_drop_bytes(struct fetch *fetch); /* further steps read them again */
void fetch_end(struct fetch *fetch);        /* accepts all zeros */
