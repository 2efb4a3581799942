/* The conditions that a watchpoint can have, and their parameters. */
#pragma once

#include "base/error.h"
#include "streams/graph/graph.h"
#include "streams/tensor/condition.h"

enum parameter_role {
    PARAMETER_THRESHOLD,
    PARAMETER_RANGE_THRESHOLD, /* it needs both ends of the range */
    PARAMETER_RANGE_END,
    PARAMETER_HIDDEN, /* always sent with its default, never shown */
};

enum parameter_domain { ANY_NUMBER, PERCENTAGE, NOT_NEGATIVE, ABOVE_ZERO };

struct catalogue_parameter {
    const char *name; /* NULL ends a list */
    enum parameter_role role;
    enum parameter_domain domain;
    bool has_default;
    double default_value;
};

struct catalogue_entry {
    const char *id;
    const char *abbreviation;
    enum node_category target;
    enum condition_kind kind;
    const struct catalogue_parameter *parameters;
    bool is_ours; /* neither MindSpore nor MindInsight knows it */
};

/* Sorted by id. */
extern const struct catalogue_entry CATALOGUE[];
extern const size_t CATALOGUE_LENGTH;

#define RANGE_START "range_start_inclusive"
#define RANGE_END "range_end_inclusive"

const struct catalogue_entry *catalogue_find(struct span id);

enum { SPEC_MAX_PARAMETERS = 3 }; /* a threshold and a range */

/* Our library's jobs get fewer. A healthy one is full of zeros and masks, and its own checks find a dead or
 * runaway weight by watching many steps, which a watchpoint cannot. */
enum audience { FOR_ALL_JOBS, FOR_MINDSPORE, FOR_OUR_LIBRARY };

struct recommendation {
    enum audience audience;
    const char *name;
    const char *condition;
    struct {
        const char *name;
        double value;
    } parameters[SPEC_MAX_PARAMETERS];
    bool needs_nodes;     /* it is skipped if it would cover none */
    const char *types[2]; /* if given, it covers only operators of these types */
};

extern const struct recommendation RECOMMENDATIONS[];
extern const size_t RECOMMENDATION_COUNT;
