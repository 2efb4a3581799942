/* The few names that are most like one that was mistyped. Set `wanted`, zero the rest, and offer each name.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"

enum { NEAREST_KEPT = 3 };

struct nearest {
    struct span wanted;
    size_t count;
    struct span names[NEAREST_KEPT]; /* the nearest first; they point at what was offered */
    size_t distances[NEAREST_KEPT];
};

/* Keeps `name` if it is within a few edits of the one wanted, holds it, or failing those starts alike. */
void nearest_offer(struct nearest *nearest, struct span name);

/* The same, judged by `key`: the last segment of a path, say. */
void nearest_offer_as(struct nearest *nearest, struct span key, struct span name);

/* "there is no NOUN 'x'; nearest: a, b". Always false. */
bool nearest_error(const struct nearest *nearest, const char *noun, const struct error_kind *kind,
                   struct error *err);
