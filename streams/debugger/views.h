/* Asking a rank about its tensors, and taking its answers into the cache. */
#pragma once

#include "streams/debugger/session.h"

enum { MAX_QUEUED_COMMANDS = 16384 };

/* MindInsight's way: queues a view of exactly these, and owes a tensor event that carries `origin`. */
bool views_ask(struct rank *rank, enum view_level level, const struct tensor_key *keys, size_t count,
               struct span origin, struct error *err);

/* Asks only for what is lacking, once, and raises no event. DONE: cache_find has all there is for each key.
 * PARKED: wait in `session->viewers`. FAILED, with no error: the rank is in no state to tell. */
enum outcome views_fetch(struct session *session, struct rank *rank, enum view_level level,
                         const struct tensor_key *keys, size_t count);

/* Makes this tensor the file to download; a file event follows when its values are here. */
bool views_prepare_download(struct session *session, struct rank *rank, struct tensor_key key,
                            struct span asked_as, struct error *err);
void views_take_download(struct session *session); /* its token stays, to tell when it has been sent */
void views_drop_download(struct session *session);

/* The source's answers. */

/* About the next tensor of the view, by position. `stats` may be NULL. A surplus answer is ignored. */
void views_answer_next(struct rank *rank, enum datatype type, const struct shape *shape, uint64_t bytes,
                       const struct stats *stats);

/* The values are kept only if the view asked for them. */
void views_answer_values(struct session *session, struct rank *rank, struct tensor_key key,
                         struct tensor *values);
void views_answer_description(struct rank *rank, struct tensor_key key, enum datatype type,
                              const struct shape *shape, uint64_t bytes, const struct stats *stats);
void views_answer_missing(struct rank *rank, struct tensor_key key, bool was_refused);

/* A dump answers a download with its own file. This takes over `path`. */
bool views_awaits_download(const struct session *session, const struct rank *rank, struct tensor_key key);
void views_answer_file(struct session *session, char *path);

/* For source.c: whether a view is still worth delivering; and, at the next stop, the view if its answer
 * changed the cache, which the caller releases. */
bool views_open(struct rank *rank, struct command *view);
struct command *views_close(struct rank *rank);
