/* From a request's names to runs and tags. Those can go between turns, so each turn looks them up again. */
#pragma once

#include "handlers/api/routes.h"
#include "streams/runs/runs.h"
#include "streams/runs/strands.h"

/* clang-format off */
#define SAMPLE_ROWS STEP_ROW, { "sample", TAKES_INTEGER, NULL, "Instead of a step, one of the tag's `samples`." }
/* clang-format on */

extern const struct error_kind NO_SUCH_RUN;
extern const struct error_kind NO_SUCH_IMAGE;
extern const struct error_kind NO_SUCH_TENSOR_STEP;

/* Each gives NULL if there is none. The loader hurries with a run that is asked for. */
struct run *lookup_run_if_any(struct runs *runs, struct span id); /* one that lists show */
struct tag *lookup_tag_if_any(struct runs *runs, struct span id, enum tag_kind kind, struct span name);

/* These set the request's error too. */
struct run *lookup_run(struct request *req, struct runs *runs, struct span id);
struct run *lookup_summaries(struct request *req, struct span id); /* a run that has some */
struct tag *lookup_tag(struct request *req, struct span id, enum tag_kind kind, struct span name);
struct tag *lookup_asked_tag(struct request *req, enum tag_kind kind); /* by RUN_ROW and TAG_ROW */

/* These last as long as the request. */
struct strands *lookup_new_strands(struct request *req);
struct strands *lookup_asked_strands(struct request *req, enum tag_kind kind);

/* By SAMPLE_ROWS too. */
const struct tag *lookup_asked_sample(struct request *req, enum tag_kind kind, struct sample *sample);

struct names {
    struct span *items;
    size_t count, at; /* `at` is for whoever goes through them */
};

struct names lookup_all(struct request *req, const char *name);

/* Every pair of the runs and tags that a request names, by run and then by tag. */
struct pairs {
    struct names runs, tags;
    size_t at, count;
};

bool lookup_pairs(struct request *req, const char *run_key, struct pairs *pairs);

static inline struct span lookup_pair_run(const struct pairs *pairs)
{
    return pairs->runs.items[pairs->at / pairs->tags.count];
}

static inline struct span lookup_pair_tag(const struct pairs *pairs)
{
    return pairs->tags.items[pairs->at % pairs->tags.count];
}
