/* Writing a long reply a turn at a time. */
#pragma once

#include "reactor/request.h"

/* Calls `each` for the indexes from `*at` up to `count`, until a turn's time is up. */
enum outcome turn_through(struct request *req, size_t *at, size_t count,
                          void (*each)(struct request *, size_t));

/* AGAIN, unless the reply has grown past its limit. */
enum outcome write_on(struct request *req);
