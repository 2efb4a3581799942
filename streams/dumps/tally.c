#include "streams/dumps/tally.h"

#include <inttypes.h>

enum { FAULTS_SHOWN = 10 };

void tally_add_faults(struct tally *tally, uint64_t count, const char *format, ...)
{
    tally->unreadable += count;
    if (!count || tally->faults.count == FAULTS_SHOWN)
        return;
    struct buffer text = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(&tally->faults, xstrdup(buffer_string(&text)));
    buffer_free(&text);
}

void tally_add_listing(struct tally *tally, const char *side, const struct listing *listing)
{
    tally_add_faults(tally, listing->faults, "%s%s", side, listing->first_fault.message);
}

void tally_add_unreadable(struct tally *tally, const char *side, const struct listing *listing,
                          const struct dumped_tensor *tensor, const struct error *why)
{
    tally_add_faults(tally, 1, "%s%s/%s/%" PRId64 "/%" PRId64 "/%s: %s", side, listing->rank->folder,
                     listing->dump->net_name, tensor->root->number, listing->iteration, tensor->file,
                     why->message);
}

void tally_free(struct tally *tally)
{
    VECTOR_FOREACH (fault, &tally->faults)
        free(*fault);
    VECTOR_FREE(&tally->faults);
}
