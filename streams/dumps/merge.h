/* Findings from the ranks of a dump: each fault once, where it was first seen. */
#pragma once

#include "streams/dumps/listing.h"

/* Where a tensor was dumped. The texts last as long as the listing. */
struct sighting {
    int64_t rank, step;
    size_t order; /* within the step */
    struct span name, type;
    struct graph_ref leaf; /* with no graph if it is in none */
};

struct sighting merge_sighting_of(const struct listing *listing, size_t order);

/* All zeros is empty. */
struct merge {
    VECTOR(struct merged *) list;
    struct map by_kind_and_name;
    struct arena texts;
};

/* A finding of that kind at that place, with its source line. `texts` holds the words. */
struct finding merge_finding_at(struct arena *texts, const char *kind, const struct sighting *where,
                                const char *headline, const char *detail);

void merge_add(struct merge *merge, struct finding finding, size_t order);

/* Earliest cause first. What spread from another rank is left out if its origin is known. */
void merge_conclude(struct merge *merge, struct findings *findings);
void merge_clear(struct merge *merge);
