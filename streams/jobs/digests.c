#include "streams/jobs/digests.h"

#include <math.h>

enum { AWAITED_STEPS = 509 }; /* a prime, so that steps at any interval use all the places */
#define TOLERANCE 1e-6

struct awaited_step {
    int32_t step;
    int64_t moment;
    size_t count;
    int64_t first_rank, other_rank; /* the second is -1 while all agree */
    double value;
};

static struct digest_comparison *find_or_add(struct digests *digests, struct span name)
{
    VECTOR_FOREACH (comparison, &digests->comparisons)
        if (span_is(name, comparison->name))
            return comparison;
    if (digests->comparisons.count == DIGESTS_MAX_NAMES || name.len > DIGEST_MAX_NAME)
        return NULL;
    struct digest_comparison *added = VECTOR_ADD(&digests->comparisons);
    *added = (struct digest_comparison){ .awaited = xcalloc(AWAITED_STEPS, sizeof *added->awaited) };
    memcpy(added->name, name.ptr, name.len);
    return added;
}

static void conclude(struct digest_comparison *comparison, const struct awaited_step *awaited)
{
    bool is_equal = awaited->other_rank < 0;
    if (!comparison->streak || is_equal != comparison->is_equal) {
        comparison->since_step = awaited->step;
        comparison->streak = 0;
        comparison->rank = is_equal ? 0 : (int32_t)MAX(awaited->first_rank, awaited->other_rank);
    }
    comparison->is_equal = is_equal;
    comparison->last_step = awaited->step;
    comparison->streak++;
    comparison->equal_steps += is_equal;
}

bool digests_add(struct digests *digests, struct rank_digest digest, size_t rank_count, struct error *err)
{
    struct digest_comparison *comparison = find_or_add(digests, digest.name);
    if (!comparison)
        return error_set(err, &OVER_LIMIT, "a job's digests have at most %d names, of %d bytes each",
                         DIGESTS_MAX_NAMES, DIGEST_MAX_NAME);
    if (digest.step <= comparison->last_step)
        return true;
    struct awaited_step *awaited = &comparison->awaited[digest.step % AWAITED_STEPS];
    if (awaited->step != digest.step || awaited->moment != digest.moment)
        *awaited = (struct awaited_step){ digest.step, digest.moment, 0, digest.rank, -1, digest.value };
    if (awaited->other_rank < 0 && fabs(awaited->value - digest.value) > TOLERANCE)
        awaited->other_rank = digest.rank;
    if (++awaited->count == rank_count)
        conclude(comparison, awaited);
    return true;
}

void digests_clear(struct digests *digests)
{
    VECTOR_FOREACH (comparison, &digests->comparisons)
        free(comparison->awaited);
    VECTOR_FREE(&digests->comparisons);
}
