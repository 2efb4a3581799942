/* A file of our own in the workspace: a JSON object with the version of its format. */
#pragma once

#include "proto/json_file.h"

struct state_format {
    int version;
    size_t largest; /* in bytes */
};

/* Begin with the first two fields set. */
struct state_file {
    const struct state_format *format;
    char *path; /* owned */
    struct input input;
    struct json_file json; /* its root stays NULL if there is no file */
};

enum outcome state_file_read_step(struct state_file *file, struct error *err);

/* Replaces the file, whole or not at all. `members` is the JSON of all but the version, without braces. */
bool state_file_write(const struct state_file *file, struct span members, struct error *err);

void state_file_free(struct state_file *file);
