/* Reads a file that is one JSON value, a piece at a time. */
#pragma once

#include "proto/input.h"
#include "proto/json_index.h"

/* All zeros is ready to begin. */
struct json_file {
    const struct json_node *root; /* once it is done */
    struct buffer text;
    struct span unparsed;
    struct json_index index;
};

enum outcome json_file_step(struct json_file *file, struct input *input, struct error *err);
void json_file_free(struct json_file *file);
