/* The Python library, which is inside this program. It is unpacked once for each version, so Python keeps
 * its bytecode, and an upgrade changes nothing under a job that is running. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct library_file {
    const char *path;
    struct span content;
};

/* clients/python/bundle.py writes these. The last file has no path. */
extern const struct library_file LIBRARY_FILES[];
extern const char LIBRARY_DIGEST[];

/* The folder that holds the package, for the caller to free. It is in the user's cache, or where that is
 * of no use, among the temporary files, or else in `scratch`. */
char *library_unpack(const char *scratch, struct error *err);
