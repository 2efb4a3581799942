/* Asking a stopped rank about its tensors, in the terms that inspection needs. */
#pragma once

#include "streams/debugger/views.h"

/* The statistics of every slot of some leaves; with `with_past`, a parameter's of the step before too. */
enum outcome probe_statistics(struct session *session, struct rank *rank, struct graph *graph,
                              struct node_list leaves, bool with_past);

/* NULL if they are not known. They last until the end of the turn. */
const struct stats *probe_find_statistics(struct rank *rank, struct tensor_key key);

/* Whether the value of the step before may be had. A live job keeps that of parameters alone, but what was
 * looked at then is still in the cache. */
bool probe_has_past(const struct session *session, struct rank *rank, struct tensor_key key);

/* The values, pinned by the arena, once views_fetch has said DONE. NULL with the reason. */
struct tensor *probe_take_values(struct arena *arena, struct rank *rank, struct tensor_key key,
                                 struct error *err);
