#include "streams/dumps/recorder_file.h"

#include <float.h>
#include <math.h>

static bool add_heading(struct recorder *recorder, const struct csv *csv, size_t count, struct error *err)
{
    if (count < 2 || !span_equal_nocase(span_trim(csv->cells.items[0]), SPAN("step")))
        return error_set(err, &BAD_VALUE, "its heading is not 'step' and some series");
    for (size_t i = 1; i < count; i++)
        if (!recorder_add_series(recorder, span_trim(csv->cells.items[i]), err))
            return false;
    return true;
}

static bool add_sample(struct recorder *recorder, const struct csv *csv, size_t count, struct error *err)
{
    const struct span *cells = csv->cells.items;
    int64_t step;
    if (!span_to_int(span_trim(cells[0]), &step) || step < 0 || step > INT32_MAX)
        return error_set(err, &BAD_VALUE, "line %zu starts with no step", csv->line);
    if (count - 1 > recorder->series.count)
        return error_set(err, &BAD_VALUE, "line %zu is longer than the heading", csv->line);
    struct buffer values = { 0 };
    bool ok = true;
    for (size_t i = 1; ok && i < count; i++) {
        double value = 0;
        ok = span_to_double(span_trim(cells[i]), &value) ||
             error_set(err, &BAD_VALUE, "cell %zu of line %zu is no number", i + 1, csv->line);
        float single = (float)(isfinite(value) ? MAX(MIN(value, FLT_MAX), -FLT_MAX) : value);
        buffer_add(&values, (struct span){ (const char *)&single, sizeof single });
    }
    ok = ok && recorder_add_sample(recorder, step, buffer_span(&values), err);
    buffer_free(&values);
    return ok;
}

bool recorder_file_add_row(struct recorder *recorder, const struct csv *csv, struct error *err)
{
    size_t count = csv->cells.count;
    while (count && !span_trim(csv->cells.items[count - 1]).len) /* a spreadsheet pads short rows */
        count--;
    return !count || (recorder->series.count ? add_sample : add_heading)(recorder, csv, count, err);
}
