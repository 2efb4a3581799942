/* One run as our list has it, with its halves. docs/api/runs.md has the members. */
#pragma once

#include "handlers/api/runs/lookup.h"

/* How far its scalars are written. All zeros is the start. */
struct run_json {
    bool has_begun;
    size_t member;
    struct span last_tag;
};

/* Whether the list has it, rather than its halves or its whole. */
bool run_json_is_listed(const struct run *run);

/* Writes some more of it. `run` is NULL if it has gone since the last step. */
enum outcome run_json_step(struct request *req, struct run_json *place, struct run *run);
