/* Turns one rank's digests, step after step, into findings. docs/dumps.md gives the rules. */
#pragma once

#include "streams/dumps/flow.h"
#include "streams/dumps/merge.h"
#include "streams/dumps/progress.h"

struct diagnosis;

struct diagnosis *diagnosis_new(const struct dump_rank *rank, struct merge *merge);
void diagnosis_free(struct diagnosis *diagnosis); /* accepts NULL */

/* Whether the tensor is a weight that has not changed so far, which only its exact bytes can confirm. */
bool diagnosis_needs_checksum(struct diagnosis *diagnosis, const struct dumped_tensor *tensor);

/* For each tensor of a step, in order. `digest` is NULL if it could not be read. */
void diagnosis_take(struct diagnosis *diagnosis, const struct listing *listing, const struct digest *digest,
                    uint32_t checksum);

/* Then this. */
enum outcome diagnosis_end_step(struct diagnosis *diagnosis, const struct listing *listing);

/* After the last step. Tensors that only some steps have are counted as missing. */
enum outcome diagnosis_end_rank(struct diagnosis *diagnosis, struct progress *progress);
