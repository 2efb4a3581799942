/* The same bytes as a dumped file's name, as a binary file's header, a statistic.csv and a recorder.csv. */
#include "proto/csv.h"
#include "proto/dump_binary.h"
#include "proto/dump_name.h"
#include "streams/dumps/digest.h"
#include "streams/dumps/recorder_file.h"
#include "test/fuzz/fuzz.h"

enum { FILE_SIZE = 1 << 16, MOST_SLOTS = 4 };

static void read_statistics(struct span text)
{
    struct csv csv = { .input = { .name = "fuzz", .unread = text, .ended = true } };
    struct statistic_heading heading;
    struct dump_name name;
    struct digest digest;
    struct error err;
    bool ok = csv_next(&csv, &err) && digest_read_heading(&heading, csv.cells.items, csv.cells.count);
    while (ok && csv_next(&csv, &err) && csv.cells.count)
        if (digest_read_row(&heading, csv.cells.items, csv.cells.count, &name, &digest) &&
            digest_magnitude(&digest) < 0 && digest.l2_norm >= 0)
            abort();
    csv_close(&csv);
}

static void read_recorder_file(struct span text)
{
    struct csv csv = { .input = { .name = "fuzz", .unread = text, .ended = true } };
    struct recorder recorder = { .budget = 1024 };
    struct step_range ranges[4];
    struct error err;
    while (csv_next(&csv, &err) && csv.cells.count && recorder_file_add_row(&recorder, &csv, &err))
        if (recorder_divide(&recorder, (struct step_range){ 0, INT32_MAX }, ranges, COUNT_OF(ranges)) >
            COUNT_OF(ranges))
            abort();
    recorder_clear(&recorder);
    csv_close(&csv);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = { (const char *)data, size };
    struct dump_name name;
    struct npy_header output;
    struct error err;
    if (dump_name_parse(bytes, &name) && (name.type.len + name.node.len > size || name.slot < 0))
        abort();
    for (size_t slot = 0; slot < MOST_SLOTS; slot++)
        if (dump_binary_find_output(bytes, FILE_SIZE, slot, &output, &err) &&
            (slot >= dump_binary_count_outputs(bytes) || output.data_offset + output.data_bytes > FILE_SIZE))
            abort();
    read_statistics(bytes);
    read_recorder_file(bytes);
    return 0;
}
