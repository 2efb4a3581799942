/* The flight recorders of a large job's ranks, which keep a series of their own only where they differ.
 *
 * The first rank to report a step gives its values to the common recorder. A rank reads a series from there
 * up to the step at which it first had another value, and from its own recorder after that. */
#pragma once

#include "base/map.h"
#include "streams/debugger/recorder.h"

enum { MOST_UNSHARED_RANKS = 8 };

/* All zeros but the recorder's budget is empty. */
struct common_series {
    struct recorder recorder;
    struct map by_name;
};

/* One rank's. Without `common`, each function is the recorder's own. */
struct shared_series {
    struct common_series *common;
    VECTOR(struct series_use) uses;
    size_t own_count,
        valued_count; /* of the series: those in its own recorder, and those that have a value */
    struct step_range steps;
};

bool shared_series_add(struct shared_series *shared, struct recorder *own, struct span name,
                       struct error *err);
bool shared_series_add_sample(struct shared_series *shared, struct recorder *own, int32_t step,
                              struct span values, struct error *err);

size_t shared_series_count(const struct shared_series *shared, const struct recorder *own);
struct span shared_series_name(const struct shared_series *shared, const struct recorder *own, size_t series);
size_t shared_series_divide(const struct shared_series *shared, const struct recorder *own,
                            struct step_range wanted, struct step_range *ranges, size_t most);
void shared_series_extents(const struct shared_series *shared, const struct recorder *own, size_t series,
                           const struct step_range *ranges, size_t count, struct extremes *extents);

void shared_series_clear(struct shared_series *shared);
void shared_series_clear_common(struct common_series *common);
