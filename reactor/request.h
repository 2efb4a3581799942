/* One HTTP request, as its handler sees it. */
#pragma once

#include "base/blob.h"
#include "base/field.h"
#include "base/task.h"

enum http_method { HTTP_GET, HTTP_POST, HTTP_PUT, HTTP_DELETE, HTTP_OTHER }; /* HEAD is served as GET */

struct name_value {
    struct span name, value;
};

struct name_values {
    struct name_value *items;
    size_t count;
};

/* The value of the first item of that name. Its `ptr` is NULL if there is none. */
struct span request_find_value(const struct name_values *list, const char *name);

/* Every span lasts as long as the request. Those of `query` and `captures` are decoded and end in NUL. */
struct request {
    enum http_method method;
    struct span path; /* as sent, less the server's prefix */
    struct span host; /* of a target in absolute form, or else the header's */
    struct span body;
    struct name_values headers;
    struct name_values query;    /* in the order sent; a name may repeat */
    struct name_values captures; /* the route's :name and *name segments */
    const struct route_table *table;
    const struct route *route;
    struct parameter_value *parameters; /* see parameter.h */
    void *context;                      /* as given to http_add_routes */

    struct arena arena; /* released however the request ends, a hang-up included */
    struct error error;
    void *subject;     /* for the route table's `prepare` to fill */
    void *parsed_body; /* kept by whoever parses the body, so that it happens once */
    void *state;       /* the handler's cursor between runs; NULL on the first */
    bool timed_out;    /* the time given to request_park is up, or the server is stopping */

    struct reply *reply; /* written through the functions below */
};

/* Each gives a span with a NULL `ptr` if there is no such name. */
struct span request_query(const struct request *req, const char *name);
struct span request_capture(const struct request *req, const char *name);
struct span request_header(const struct request *req, const char *name);

/* The body as a JSON object, which lasts as long as the request; an empty body is {}.
 * Anything else gives NULL and an error of the given kind. */
json_t *request_object(struct request *req, const struct error_kind *kind);

/* The same for a body of any JSON type. */
json_t *request_json(struct request *req, const struct error_kind *kind);

/* Waits in the line until it is woken. The time limit counts from the request's first parking. */
enum outcome request_park(struct request *req, struct task_line *waiters, double seconds);

/* The reply's body, to be written to; it is kept across AGAIN and PARKED. `type` must be a literal. */
struct buffer *reply_body(struct request *req, const char *type);
struct buffer *reply_json(struct request *req);

/* These open and close a reply that is one JSON object. */
struct buffer *reply_begin(struct request *req);
enum outcome reply_end(struct request *req); /* always DONE */

/* Either of these follows what was written to the body, without a copy. The blob is pinned until it has
 * been sent; the descriptor belongs to the reply from now on. */
void reply_attach_blob(struct request *req, struct blob *blob);
void reply_attach_file(struct request *req, int fd, uint64_t offset, uint64_t length);

void reply_status(struct request *req, int status); /* 200 unless set */

/* Control characters in the value become blanks. Without a Cache-Control, no-store is sent; without a
 * Content-Security-Policy, one that allows nothing. */
PRINTF_LIKE(3, 4) void reply_header(struct request *req, const char *name, const char *format, ...);

/* Makes the reply a download with this file name, whatever characters it holds. */
void reply_as_download(struct request *req, struct span file_name);
