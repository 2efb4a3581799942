#include "streams/dumps/progress.h"

#include <inttypes.h>

enum { FAULTS_SHOWN = 10 };

PRINTF_LIKE(2, 0) static void add_reason(struct progress *progress, const char *format, va_list arguments)
{
    if (progress->faults.count == FAULTS_SHOWN)
        return;
    struct buffer text = { 0 };
    buffer_vformat(&text, format, arguments);
    VECTOR_PUSH(&progress->faults, xstrdup(buffer_string(&text)));
    buffer_free(&text);
}

void progress_add_faults(struct progress *progress, uint64_t count, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    progress->unreadable += count;
    if (count)
        add_reason(progress, format, arguments);
    va_end(arguments);
}

void progress_add_missing(struct progress *progress, uint64_t count, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    progress->missing += count;
    add_reason(progress, format, arguments);
    va_end(arguments);
}

void progress_add_listing(struct progress *progress, const char *side, const struct listing *listing)
{
    progress_add_faults(progress, listing->faults, "%s%s", side, listing->first_fault.message);
}

void progress_add_unreadable(struct progress *progress, const char *side, const struct listing *listing,
                             const struct dumped_tensor *tensor, const struct error *why)
{
    progress_add_faults(progress, 1, "%s%s/%s/%" PRId64 "/%" PRId64 "/%s: %s", side, listing->rank->folder,
                        listing->dump->net_name, tensor->root->number, listing->iteration,
                        tensor->file ? tensor->file : tensor->node->name.ptr, why->message);
}

void progress_free(struct progress *progress)
{
    VECTOR_FOREACH (fault, &progress->faults)
        free(*fault);
    VECTOR_FREE(&progress->faults);
}
