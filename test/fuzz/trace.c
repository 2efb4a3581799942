#include "streams/profiler/trace.h"

#include "streams/profiler/files.h"
#include "streams/profiler/store.h"
#include "test/fuzz/fuzz.h"

static bool read_whole(struct parsed_file *parsed)
{
    parsed->name = parsed->input.name = "fuzz";
    parsed->input.ended = true;
    while (!parsed->is_ready)
        if (parsed_file_step(parsed) == FAILED)
            return false;
    return true;
}

/* What comes from a trace that could be read never fails. */
static void derive(struct store *store, const struct file_kind *kind)
{
    struct parsed_file *file = store_acquire(store, kind, "fuzz", 0);
    file->origin = store_acquire(store, &TRACE_FILE, "fuzz", 0);
    if (!read_whole(file))
        abort();
    store_release(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct file_kind *const kinds[] = { &STEP_TRACE_FILE, &TRACE_FIGURES_FILE,
                                                     &GPU_TIMELINE_FILE, &MEMORY_DETAILS_FILE };
    struct store store = { 0 };
    struct parsed_file *trace = store_acquire(&store, &TRACE_FILE, "fuzz", 0);
    trace->input.unread = (struct span){ (const char *)data, size };
    if (read_whole(trace)) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            derive(&store, kinds[i]);
        for (const struct operator_table *table = OPERATOR_TABLES; table->name; table++)
            if (parsed_file_comes_from_trace(table->file))
                derive(&store, table->file);
    }
    store_release(trace);
    store_clear(&store);
    return 0;
}
