/* Compares small digests across a job's ranks, which so need no collective to learn whether they agree. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "base/vector.h"

enum { DIGESTS_MAX_NAMES = 8, DIGEST_MAX_NAME = 31 };

struct rank_digest {
    struct span name;
    int32_t step;
    int64_t moment; /* ranks that disagree on it are not at the same step, whatever they count */
    int64_t rank;
    double value;
};

/* Over the steps for which every rank has sent a digest of this name. */
struct digest_comparison {
    char name[DIGEST_MAX_NAME + 1];
    int32_t equal_steps;
    bool is_equal;              /* at the latest */
    int32_t since_step, streak; /* the first step, and the number of them, with that same outcome */
    int32_t last_step;
    int32_t rank; /* one that differs from another */
    struct awaited_step *awaited;
};

/* All zeros is empty. */
struct digests {
    VECTOR(struct digest_comparison) comparisons;
};

/* A step that some rank never sends is forgotten when later ones need its place. */
bool digests_add(struct digests *digests, struct rank_digest digest, size_t rank_count, struct error *err);
void digests_clear(struct digests *digests);
