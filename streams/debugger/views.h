/* Asking a rank about its tensors, and taking its answers into the cache. */
#pragma once

#include "streams/debugger/session.h"

enum { MAX_QUEUED_COMMANDS = 16384 };

/* Queues a view of exactly these, and owes a tensor event that carries `origin`. If that is empty, the view
 * is for a download, and a dump may answer with its own file. */
bool views_ask(struct rank *rank, enum view_level level, const struct tensor_key *keys, size_t count,
               struct span origin, struct error *err);

/* Asks only for what is lacking, once, and raises no event. DONE: cache_find has all there is for each key.
 * PARKED: wait in `session->viewers`. FAILED, with no error: the rank is in no state to tell. */
enum outcome views_fetch(struct session *session, struct rank *rank, enum view_level level,
                         const struct tensor_key *keys, size_t count);

/* The target's answers. */

/* About the next tensor of the view, by position. `stats` may be NULL. A surplus answer is ignored. */
void views_answer_next(struct rank *rank, enum datatype type, const struct shape *shape, uint64_t bytes,
                       const struct stats *stats);

/* The values are kept only if the view asked for them. */
void views_answer_values(struct session *session, struct rank *rank, struct tensor_key key,
                         struct tensor *values);
void views_answer_description(struct rank *rank, struct tensor_key key, enum datatype type,
                              const struct shape *shape, uint64_t bytes, const struct stats *stats);
void views_answer_missing(struct rank *rank, struct tensor_key key, bool was_refused);

/* For target.c: whether a view is still worth delivering; and, at the next stop, the view if its answer
 * changed the cache, which the caller releases. */
bool views_open(struct rank *rank, struct command *view);
struct command *views_close(struct rank *rank);
