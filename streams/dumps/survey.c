#include "streams/dumps/survey.h"

#include "proto/crc32c.h"
#include "streams/dumps/diagnosis.h"
#include "streams/dumps/reading.h"

enum { ROWS_PER_PIECE = 64 }; /* which cost about the same */

struct survey {
    const struct dump *dump;
    void (*stage)(struct survey *);
    struct tally tally;
    struct suspects suspects;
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

static void begin_rank(struct survey *survey);
static void list_folder(struct survey *survey);

static void end_rank(struct survey *survey)
{
    if (survey->diagnosis && diagnosis_end_rank(survey->diagnosis, &survey->tally))
        return;
    diagnosis_free(survey->diagnosis);
    survey->diagnosis = NULL;
    if (survey->tally.tensors == survey->tensors_before_rank)
        tally_add_faults(&survey->tally, 1, "%s has no output tensors or statistics under %s/",
                         survey->rank->folder, survey->dump->net_name);
    survey->rank++;
    survey->stage = begin_rank;
}

static void begin_folder(struct survey *survey, int64_t from)
{
    int64_t iteration = dump_next_iteration(survey->rank, from);
    listing_release(survey->listing);
    survey->listing =
        iteration == NO_ITERATION ? NULL : listing_new(survey->dump, survey->rank, iteration, true);
    survey->next = 0;
    survey->stage = survey->listing ? list_folder : end_rank;
}

static void end_folder(struct survey *survey)
{
    if (survey->diagnosis && diagnosis_end_step(survey->diagnosis, survey->listing))
        return;
    survey->tally.folders_done++;
    begin_folder(survey, survey->listing->iteration + 1);
}

static void end_tensor(struct survey *survey, const struct digest *digest)
{
    survey->tally.tensors += digest != NULL;
    if (survey->diagnosis)
        diagnosis_take(survey->diagnosis, survey->listing, digest, survey->checksum);
    reading_close(&survey->reading);
    survey->checksum = 0;
    survey->next++;
}

static void give_up_on(struct survey *survey, const struct dumped_tensor *tensor, const struct error *why)
{
    tally_add_unreadable(&survey->tally, "", survey->listing, tensor, why);
    end_tensor(survey, tensor->row);
}

static void begin_tensor(struct survey *survey, const struct dumped_tensor *tensor)
{
    struct error err;
    if (!reading_open(&survey->reading, tensor, &err)) {
        give_up_on(survey, tensor, &err);
        return;
    }
    survey->stats = (struct stats){ .type = survey->reading.layout.type };
    survey->sums_bytes = survey->diagnosis && diagnosis_needs_checksum(survey->diagnosis, tensor);
}

static void read_piece(struct survey *survey, const struct dumped_tensor *tensor)
{
    size_t count = reading_piece_count(&survey->reading, NULL);
    struct span piece = { reading_scratch(0), count * datatype_size(survey->stats.type) };
    struct error err;
    if (!reading_take(&survey->reading, reading_scratch(0), count, &err)) {
        give_up_on(survey, tensor, &err);
        return;
    }
    stats_add(&survey->stats, piece.ptr, count);
    if (survey->sums_bytes)
        survey->checksum = crc32c_extend(survey->checksum, piece);
    survey->tally.bytes += piece.len;
    if (!survey->reading.left) {
        struct digest digest = digest_of_stats(&survey->stats);
        end_tensor(survey, &digest);
    }
}

static void read_tensors(struct survey *survey)
{
    for (size_t effort = 0; effort < (size_t)READING_PIECES_PER_TURN * ROWS_PER_PIECE;) {
        if (survey->next == survey->listing->tensors.count) {
            survey->stage = end_folder;
            return;
        }
        const struct dumped_tensor *tensor = survey->listing->tensors.items[survey->next];
        effort += tensor->file ? ROWS_PER_PIECE : 1;
        if (!tensor->file)
            end_tensor(survey, tensor->row);
        else
            (survey->reading.is_open ? read_piece : begin_tensor)(survey, tensor);
    }
}

static void list_folder(struct survey *survey)
{
    if (!listing_is_ready(survey->listing))
        return;
    tally_add_listing(&survey->tally, "", survey->listing);
    survey->stage = read_tensors;
}

static void begin_rank(struct survey *survey)
{
    const struct dump_rank *rank = survey->rank;
    if (rank == survey->dump->ranks.items + survey->dump->ranks.count) {
        suspects_conclude(&survey->suspects, &survey->findings);
        suspects_clear(&survey->suspects);
        survey->tally.is_done = true;
        return;
    }
    VECTOR_FOREACH (finding, &rank->findings.list)
        suspects_add(&survey->suspects, *finding, (size_t)(finding - rank->findings.list.items));
    survey->diagnosis = rank->was_watched ? NULL : diagnosis_new(rank, &survey->suspects);
    survey->tensors_before_rank = survey->tally.tensors;
    begin_folder(survey, 0);
}

struct survey *survey_new(const struct dump *dump)
{
    struct survey *survey = xmalloc(sizeof *survey);
    *survey = (struct survey){ dump, begin_rank, .rank = dump->ranks.items };
    VECTOR_FOREACH (rank, &dump->ranks)
        VECTOR_FOREACH (root, &rank->roots)
            survey->tally.folders += root->dumped.count;
    tally_add_faults(&survey->tally, dump->unreadable_graphs, "%s", dump->first_graph_fault.message);
    return survey;
}

void survey_step(struct survey *survey)
{
    if (!survey->tally.is_done)
        survey->stage(survey);
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    reading_close(&survey->reading);
    listing_release(survey->listing);
    diagnosis_free(survey->diagnosis);
    suspects_clear(&survey->suspects);
    findings_clear(&survey->findings);
    tally_free(&survey->tally);
    free(survey);
}

const struct tally *survey_tally(const struct survey *survey)
{
    return &survey->tally;
}

const struct findings *survey_findings(const struct survey *survey)
{
    return &survey->findings;
}
