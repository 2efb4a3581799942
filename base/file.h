/* The file operations that are easy to get wrong. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Opens a regular file for reading, and gives its size if asked. A pipe or device is refused, since
 * reading one could block the loop. -1 on failure. */
int file_open(const char *path, uint64_t *size, struct error *err);

/* Reads `count` bytes, or fewer at the end of the file. -1 on failure, with errno set. */
ssize_t file_read_at(int fd, void *into, size_t count, uint64_t offset);

/* The same as a span, which is empty after a failure. */
struct span file_read_span(int fd, char *into, size_t count, uint64_t offset);

/* Appends a whole small file; one of more than `limit` bytes is OVER_LIMIT. */
bool file_read_all(const char *path, size_t limit, struct buffer *into, struct error *err);

/* Write, fsync, rename: after a failure or a crash the file is the old one or the new one, whole.
 * Missing folders are made, for the owner alone. */
bool file_replace(const char *path, struct span content, struct error *err);

/* The same with no wait for the disk, so only a crash of the machine can cut it. It makes no folder. */
bool file_replace_at_once(const char *path, struct span content, struct error *err);

bool file_make_folders(const char *path, mode_t mode, struct error *err);

bool file_is_inside(const char *base, const char *path); /* or is `base` itself; both are real paths */

/* The path of `relative` under `base`, which must be a real path itself. NULL with NO_SUCH_PATH if it
 * does not exist, or FORBIDDEN_PATH if it leads outside. With `follow_links` a link may lead anywhere,
 * though `..` still may not. */
const char *file_resolve_inside(struct arena *arena, const char *base, struct span relative,
                                bool follow_links, struct error *err);
