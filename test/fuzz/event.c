/* One record's payload, as each kind of log file would take it. */
#include "handlers/mindinsight/dashboard/bins.h"
#include "streams/explainer/explanation.h"
#include "streams/lineage/row.h"
#include "streams/runs/ingest.h"
#include "streams/runs/stored.h"
#include "test/fuzz/fuzz.h"

/* Does what the routes do with the values that were left on disk. */
static void read_back(const struct run *run, struct span payload)
{
    struct error ignored;
    VECTOR_FOREACH (tag, &run->tags[TAG_TENSOR].list) {
        struct extent extent = (*tag)->places.items->extent;
        struct tensor_load load = { 0 };
        while (stored_tensor_step(&load, (struct span){ payload.ptr + extent.offset, extent.length },
                                  &ignored) == AGAIN)
            continue;
        stored_tensor_clear(&load);
    }
    VECTOR_FOREACH (tag, &run->tags[TAG_HISTOGRAM].list) {
        const struct place *place = (*tag)->places.items;
        struct histogram histogram = { 0 };
        struct histogram_span span = { 0 };
        double counts[BINS_MAX];
        if (!histogram_decode(&histogram, place->form,
                              (struct span){ payload.ptr + place->extent.offset, place->extent.length }))
            abort();
        bins_span_add(&span, &histogram);
        struct bins bins = bins_of_span(&span);
        bins_fill(&bins, &histogram, counts);
        VECTOR_FREE(&histogram.buckets);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = { "summary.1", "tfevents.1", "summary.1_lineage",
                                         "summary.1_explain" };
    struct span payload = { (const char *)data, size };
    struct run *run = run_new("./", "");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        run_note_file(run, names[i]);
    run_end_listing(run);
    run->explanation = explanation_new();
    explanation_add(run->explanation, SPAN("\x3a\x06\x0a\x01x\x0a\x01y")); /* two labels */

    uint64_t serials = 0;
    VECTOR_FOREACH (file, &run->files) {
        struct ingest ingest = { run, *file, &serials };
        ingest_record(&ingest, payload, 0);
        ingest_record(&ingest, payload, 0);
        ingest_end(&ingest);
    }
    read_back(run, payload);
    struct lineage_row row;
    if (lineage_row_build(&row, run))
        lineage_row_free(&row);
    run_free(run);
    return 0;
}
