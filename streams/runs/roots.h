/* The log folders. With one, ids begin at it. With several, each is a folder of its own name below "./". */
#pragma once

#include "streams/runs/notes.h"

struct root {
    const char *path; /* a real one */
    const char *id;
    struct notes notes;
};

typedef VECTOR(struct root) root_list;

/* A folder that lies in another, or is given again, is read there alone. The ids are in the arena. */
root_list roots_open(struct arena *arena, const char *const *paths, size_t count, const char *workspace);
void roots_close(root_list *roots);

/* The root that an id or a relative path lies in, which is then made relative to that root. What lies in none
 * stays as it is, and gets the first. */
struct root *roots_locate(const root_list *roots, struct arena *arena, struct span *id);
