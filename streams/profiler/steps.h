/* A device's step trace: a row for each step, then a row of their means. The functions follow turn.h. */
#pragma once

#include "streams/profiler/phases.h"
#include "streams/profiler/profile.h"

/* Of either kind of profile, in ms. The phases add up to the total. What is not known is NAN. */
struct step {
    int64_t number;
    double start_us; /* in the timeline */
    double total, in[PHASE_COUNT];
};

/* As profile_load. A file that has rows but lacks a step's total is malformed. */
const struct parsed_file *steps_load(struct profile *profile, struct span device,
                                     const struct error_kind *if_absent);

static inline size_t steps_count(const struct parsed_file *file)
{
    return parsed_file_height(file) ? parsed_file_height(file) - 1 : 0;
}

/* The row of a step, counted from 1; step 0 is the means. NULL, with the error set, if there is none. */
const struct cell *steps_row(const struct parsed_file *file, int64_t step, struct error *err);

/* MindSpore does not say how much of the passes is waiting, or unexplained. */
struct step steps_read(const struct parsed_file *file, size_t row);

bool steps_have(const struct parsed_file *file, const char *column);
struct cell steps_cell(const struct parsed_file *file, const struct cell *row,
                       const char *column);                                                  /* or null */
double steps_ms(const struct parsed_file *file, const struct cell *row, const char *column); /* or 0 */

/* Inference has no backward pass: its column is "fp" where training's is "fp_and_bp". */
const char *steps_pass_column(const struct parsed_file *file);

/* The step's collective operations, in ms: stream by stream, and within one in the order of their ends. */
enum {
    COLLECTIVE_NAME,
    COLLECTIVE_STREAM,
    COLLECTIVE_START,
    COLLECTIVE_END,
    COLLECTIVE_LENGTH,
    COLLECTIVE_WIDTH
};
const struct table_selection *steps_collectives(struct turn *turn, const struct parsed_file *file,
                                                const struct cell *row);
