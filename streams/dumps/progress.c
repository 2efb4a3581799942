#include "streams/dumps/progress.h"

#include <inttypes.h>

enum { FAULTS_SHOWN = 10 };

void progress_add(struct progress *progress, uint64_t *total, uint64_t count, const char *format, ...)
{
    *total += count;
    if (!count || progress->faults.count == FAULTS_SHOWN)
        return;
    struct buffer text = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(&progress->faults, xstrdup(buffer_string(&text)));
    buffer_free(&text);
}

void progress_add_listing(struct progress *progress, const char *side, const struct listing *listing)
{
    progress_add(progress, &progress->unreadable, listing->faults, "%s%s", side,
                 listing->first_fault.message);
}

void progress_add_unreadable(struct progress *progress, const char *side, const struct listing *listing,
                             const struct dumped_tensor *tensor, const struct error *why)
{
    progress_add(progress, &progress->unreadable, 1, "%s%s/%s/%" PRId64 "/%" PRId64 "/%s: %s", side,
                 listing->rank->folder, listing->dump->net_name, tensor->root->number, listing->iteration,
                 tensor->file ? tensor->file : tensor->node->name.ptr, why->message);
}

void progress_free(struct progress *progress)
{
    VECTOR_RELEASE(&progress->faults, free);
}
