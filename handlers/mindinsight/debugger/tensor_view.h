/* What MindInsight's tensor routes share: asking for what the cache lacks, and describing what it has. */
#pragma once

#include "base/emit.h"
#include "handlers/api/values.h"
#include "reactor/request.h"
#include "streams/debugger/session.h"

enum { NPY_HEADER_BYTES = 128 }; /* as MindInsight reckons it */

/* Begin with the first two fields set. */
struct tensor_view {
    struct rank *rank;
    enum view_level level;
    VECTOR(struct tensor_key) keys;
    struct buffer origin; /* JSON, for the event that tells of the answer */
};

/* Lists the tensor's current step, and then its previous one, each if it is wanting. */
void tensor_view_add(struct tensor_view *asking, struct graph_ref leaf, size_t slot);

/* Asks for them, and frees the list. A live job answers later, with an event. For a dump the request is
 * parked until they are read, so DONE means that the cache has all there is. */
enum outcome tensor_view_ask(struct request *req, struct tensor_view *asking);

/* The entry, or for a constant that has none an empty one. */
const struct tensor_entry *tensor_view_entry(struct rank *rank, struct tensor_key key);

/* Whether it has a past, and neither step is wanting at that level. */
bool tensor_view_has_previous(const struct session *session, struct rank *rank, struct tensor_key key,
                              enum view_level level);

/* Into an open object: full_name, step, dtype, shape, bytes and tensor_status. */
void tensor_view_emit(struct buffer *out, struct tensor_key key, const struct tensor_entry *entry);
void tensor_view_emit_shape(struct buffer *out, const struct tensor_entry *entry);

/* An object, which is empty if `stats` is NULL. */
void tensor_view_emit_statistics(struct buffer *out, const char *key, const struct stats *stats);
