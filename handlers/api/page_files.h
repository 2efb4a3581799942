/* The built-in page. clients/web/build.mjs writes the table. */
#pragma once

#include "base/span.h"

struct page_file {
    const char *name; /* "index.html", or under "static/" with a hash of its content */
    struct span gzipped;
};

/* Ends with a row whose name is NULL. */
extern const struct page_file PAGE_FILES[];
