#include "streams/dumps/check.h"

#include "proto/crc32c.h"
#include "streams/dumps/diagnosis.h"
#include "streams/dumps/reading.h"

enum { ROWS_PER_PIECE = 64 }; /* which cost about the same */

struct dump_check {
    const struct dump *dump;
    void (*stage)(struct dump_check *);
    struct progress progress;
    struct merge merge;
    struct findings findings;

    const struct dump_rank *rank;
    struct diagnosis *diagnosis; /* NULL if the job that wrote the rank has said what it found */
    uint64_t tensors_before_rank;

    struct listing *listing;
    size_t next; /* the tensor at hand */
    struct reading reading;
    struct stats stats;
    bool sums_bytes;
    uint32_t checksum;
};

static void begin_rank(struct dump_check *check);
static void list_folder(struct dump_check *check);

static void end_rank(struct dump_check *check)
{
    if (check->diagnosis && diagnosis_end_rank(check->diagnosis, &check->progress) == AGAIN)
        return;
    diagnosis_free(check->diagnosis);
    check->diagnosis = NULL;
    if (check->progress.tensors == check->tensors_before_rank)
        progress_add(&check->progress, &check->progress.missing, 1,
                     "%s has no output tensors or statistics under %s/", check->rank->folder,
                     check->dump->net_name);
    check->rank++;
    check->stage = begin_rank;
}

static void begin_folder(struct dump_check *check, int64_t from)
{
    int64_t iteration = dump_next_iteration(check->rank, from);
    listing_release(check->listing);
    check->listing =
        iteration == NO_ITERATION ? NULL : listing_new(check->dump, check->rank, iteration, true);
    check->next = 0;
    check->stage = check->listing ? list_folder : end_rank;
}

static void end_folder(struct dump_check *check)
{
    if (check->diagnosis && diagnosis_end_step(check->diagnosis, check->listing) == AGAIN)
        return;
    check->progress.folders_done++;
    begin_folder(check, check->listing->iteration + 1);
}

static void end_tensor(struct dump_check *check, const struct digest *digest)
{
    check->progress.tensors += digest != NULL;
    if (check->diagnosis)
        diagnosis_take(check->diagnosis, check->listing, digest, check->checksum);
    reading_close(&check->reading);
    check->checksum = 0;
    check->next++;
}

static void give_up_on(struct dump_check *check, const struct dumped_tensor *tensor, const struct error *why)
{
    progress_add_unreadable(&check->progress, "", check->listing, tensor, why);
    end_tensor(check, tensor->row);
}

static void begin_tensor(struct dump_check *check, const struct dumped_tensor *tensor)
{
    struct error err;
    if (!reading_open(&check->reading, tensor, &err)) {
        give_up_on(check, tensor, &err);
        return;
    }
    check->stats = (struct stats){ .type = check->reading.layout.type };
    check->sums_bytes = check->diagnosis && diagnosis_needs_checksum(check->diagnosis, tensor);
}

static void read_piece(struct dump_check *check, const struct dumped_tensor *tensor)
{
    size_t count = reading_piece_count(&check->reading, NULL);
    struct span piece = { reading_scratch(0), count * datatype_size(check->stats.type) };
    struct error err;
    if (!reading_take(&check->reading, reading_scratch(0), count, &err)) {
        give_up_on(check, tensor, &err);
        return;
    }
    stats_add(&check->stats, piece.ptr, count);
    if (check->sums_bytes)
        check->checksum = crc32c_extend(check->checksum, piece);
    check->progress.bytes += piece.len;
    if (!check->reading.left) {
        struct digest digest = digest_of_stats(&check->stats);
        end_tensor(check, &digest);
    }
}

static void read_tensors(struct dump_check *check)
{
    static const struct error no_nan_column = {
        &BAD_VALUE, "statistic.csv has no NaN count, mean or L2 norm, so a NaN would not show"
    };
    for (size_t effort = 0; effort < (size_t)READING_PIECES_PER_TURN * ROWS_PER_PIECE;) {
        if (check->next == check->listing->tensors.count) {
            check->stage = end_folder;
            return;
        }
        const struct dumped_tensor *tensor = check->listing->tensors.items[check->next];
        effort += tensor->file ? ROWS_PER_PIECE : 1;
        if (!tensor->file && tensor->row->may_hide_nan && digest_is_finite(tensor->row))
            give_up_on(check, tensor, &no_nan_column);
        else if (!tensor->file)
            end_tensor(check, tensor->row);
        else
            (check->reading.is_open ? read_piece : begin_tensor)(check, tensor);
    }
}

static void list_folder(struct dump_check *check)
{
    if (listing_step(check->listing) == AGAIN)
        return;
    progress_add_listing(&check->progress, "", check->listing);
    check->stage = read_tensors;
}

static void begin_rank(struct dump_check *check)
{
    const struct dump_rank *rank = check->rank;
    if (rank == check->dump->ranks.items + check->dump->ranks.count) {
        merge_conclude(&check->merge, &check->findings);
        merge_clear(&check->merge);
        check->progress.is_done = true;
        return;
    }
    VECTOR_FOREACH (finding, &rank->findings.list)
        merge_add(&check->merge, *finding, (size_t)(finding - rank->findings.list.items));
    check->diagnosis = rank->was_watched ? NULL : diagnosis_new(rank, &check->merge);
    check->tensors_before_rank = check->progress.tensors;
    begin_folder(check, 0);
}

struct dump_check *dump_check_new(const struct dump *dump)
{
    struct dump_check *check = xmalloc(sizeof *check);
    *check = (struct dump_check){ dump, begin_rank, .rank = dump->ranks.items };
    VECTOR_FOREACH (rank, &dump->ranks)
        VECTOR_FOREACH (root, &rank->roots)
            check->progress.folders += root->dumped.count;
    progress_add(&check->progress, &check->progress.unreadable, dump->unreadable_graphs, "%s",
                 dump->first_graph_fault.message);
    return check;
}

enum outcome dump_check_step(struct dump_check *check)
{
    if (!check->progress.is_done)
        check->stage(check);
    return outcome_if_done(check->progress.is_done);
}

void dump_check_free(struct dump_check *check)
{
    if (!check)
        return;
    reading_close(&check->reading);
    listing_release(check->listing);
    diagnosis_free(check->diagnosis);
    merge_clear(&check->merge);
    findings_clear(&check->findings);
    progress_free(&check->progress);
    free(check);
}

const struct progress *dump_check_progress(const struct dump_check *check)
{
    return &check->progress;
}

const struct findings *dump_check_findings(const struct dump_check *check)
{
    return &check->findings;
}
