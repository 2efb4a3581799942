#include "handlers/api/long_reply.h"

#include "reactor/reply.h"

#define MAX_REPLY_BYTES (256 * MIB)

enum outcome long_reply_each(struct request *req, size_t *at, size_t count,
                             void (*each)(struct request *, size_t))
{
    for (bool has_time = true; has_time && *at < count; has_time = task_has_time())
        each(req, (*at)++);
    return *at == count ? DONE : AGAIN;
}

enum outcome long_reply_again(struct request *req)
{
    if (req->reply->body.len <= MAX_REPLY_BYTES)
        return AGAIN;
    return error_set(&req->error, &OVER_LIMIT, "the reply would be over %zu MiB: ask for less at once",
                     MAX_REPLY_BYTES / MIB);
}

void long_reply_begin(struct request *req, const char *key)
{
    emit_array(reply_begin(req), key);
}

enum outcome long_reply_end(struct request *req)
{
    emit_array_end(reply_json(req));
    return reply_end(req);
}
