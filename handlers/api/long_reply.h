/* Writing a long reply a turn at a time. */
#pragma once

#include "base/emit.h"
#include "reactor/request.h"

/* Calls `each` for the indexes from `*at` up to `count`, until a turn's time is up. */
enum outcome long_reply_each(struct request *req, size_t *at, size_t count,
                             void (*each)(struct request *, size_t));

/* AGAIN, unless the reply has grown past its limit. */
enum outcome long_reply_again(struct request *req);

/* Begins and ends a reply of the form {"key": [...]}. Other members may come first, by hand. */
void long_reply_begin(struct request *req, const char *key);
enum outcome long_reply_end(struct request *req);
