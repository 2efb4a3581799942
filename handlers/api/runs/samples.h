/* What was logged other than scalars. */
#pragma once

#include "handlers/api/runs/lookup.h"
#include "streams/runs/stored.h"

enum outcome samples_send_image(struct request *req, const struct tag *tag, struct sample sample);

/* A list of the one that SAMPLE_ROWS name. NULL, with the request's error set, if there is none. */
struct stored_list *samples_asked_for(struct request *req, enum tag_kind kind);

/* Opens an object with its id, step and time. */
struct buffer *samples_begin_reply(struct request *req, const struct stored *stored);
