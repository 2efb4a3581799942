#include "clients/terminal/endpoint.h"

#include <stdio.h>

#include "base/decimal.h"
#include "reactor/url.h"

/* False if the text does not fit, or has a byte that could not stand in a request. */
static bool copy_part(char *into, size_t room, struct span text)
{
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] <= ' ' || text.ptr[i] > '~')
            return false;
    return (size_t)snprintf(into, room, "%.*s", SPAN_ARGS(text)) < room;
}

static bool parse_authority(struct endpoint *endpoint, struct span authority)
{
    struct span host = authority, digits = SPAN("80");
    if (!span_ends_with(authority, SPAN("]")) && span_find(authority, SPAN(":")))
        span_split_last(authority, ':', &host, &digits);
    if (span_ends_with(host, SPAN("]")) && span_skip(&host, SPAN("[")))
        host.len--;
    int64_t port;
    if (!host.len || !span_to_int(digits, &port) || port < 1 || port > 65535)
        return false;
    endpoint->port = (int)port;
    return copy_part(endpoint->host, sizeof endpoint->host, host) &&
           copy_part(endpoint->authority, sizeof endpoint->authority, authority);
}

bool endpoint_parse(struct endpoint *endpoint, const char *text, struct error *err)
{
    *endpoint = (struct endpoint){ 0 };
    struct span fragment = span_trim(span_of(text)), rest = span_cut(&fragment, '#');
    if (!span_skip(&rest, SPAN("http://")) && span_find(rest, SPAN("://")))
        return error_set(err, &BAD_VALUE, "%s: only http:// is spoken; reach other hosts through ssh -L",
                         text);
    rest = span_cut(&rest, '?');
    while (span_ends_with(rest, SPAN("/")))
        rest.len--;
    const char *slash = span_find(rest, SPAN("/"));
    struct span authority = span_take(&rest, slash ? (size_t)(slash - rest.ptr) : rest.len);
    if (!parse_authority(endpoint, authority) || !copy_part(endpoint->prefix, sizeof endpoint->prefix, rest))
        return error_set(err, &BAD_VALUE, "'%s' is not an address like http://127.0.0.1:8080", text);
    const char *job = span_starts_with(fragment, SPAN("/jobs/")) ? fragment.ptr + strlen("/jobs") : NULL;
    if (!job && (job = span_find(fragment, SPAN("?id="))))
        job += strlen("?id");
    if (job)
        snprintf(endpoint->job, sizeof endpoint->job, "%.*s", (int)strspn(job + 1, "0123456789abcdef-"),
                 job + 1);
    if (span_skip(&fragment, SPAN("/debug/")))
        snprintf(endpoint->session, sizeof endpoint->session, "%.*s", (int)strspn(fragment.ptr, "0123456789"),
                 fragment.ptr);
    return true;
}

void endpoint_vformat(struct buffer *target, const char *format, va_list arguments)
{
    char digits[DECIMAL_MAX_LENGTH];
    for (struct span rest = span_of(format); rest.ptr;) {
        buffer_add(target, span_cut(&rest, '%'));
        if (span_skip(&rest, SPAN("s")))
            url_encode(target, span_of(va_arg(arguments, const char *)));
        else if (span_skip(&rest, SPAN("d")))
            buffer_format(target, "%d", va_arg(arguments, int));
        else if (span_skip(&rest, SPAN("lld")))
            buffer_format(target, "%lld", va_arg(arguments, long long));
        else if (span_skip(&rest, SPAN("zu")))
            buffer_format(target, "%zu", va_arg(arguments, size_t));
        else if (span_skip(&rest, SPAN("g")))
            url_encode(target,
                       (struct span){ digits, decimal_from_double(digits, va_arg(arguments, double)) });
        else if (rest.ptr)
            abort();
    }
}

void endpoint_format(struct buffer *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    endpoint_vformat(target, format, arguments);
    va_end(arguments);
}
