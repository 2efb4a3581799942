/* Explained faults, earliest cause first. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/vector.h"

enum { FINDINGS_MAX = 1000, FINDING_MAX_TEXT = 8192 };

enum level { LEVEL_UNSET, LEVEL_NOTE, LEVEL_WARNING, LEVEL_ERROR };

/* An empty text, or a line of 0, is unknown. */
struct finding {
    struct span kind;
    int64_t step;
    int64_t rank;
    struct span name;
    struct span file;
    int64_t line;
    struct span message, headline, code, detail, advice;
    struct span related, evidence; /* valid JSON, or empty */
    enum level level;
    int64_t count;
    int64_t number;     /* the rank's own for it, or 0 */
    bool is_secondhand; /* it spread from another rank */
    char *texts;        /* of one in a list: holds all the above */
};

/* All zeros is empty. */
struct findings {
    VECTOR(struct finding) list;
    uint64_t revision; /* a finding changes in place, as when it recurs */
};

/* Copies it, with each text cut to FINDING_MAX_TEXT, in the place of any with its rank and number. False
 * past FINDINGS_MAX. */
bool findings_add(struct findings *findings, struct finding finding);
void findings_clear(struct findings *findings);

size_t findings_count_above_notes(const struct findings *findings);

/* Whether two ranks tell of one fault. */
bool findings_are_same_fault(const struct finding *a, const struct finding *b);

/* One that was given no level has that of its kind. */
enum level finding_level(const struct finding *finding);

/* As `related` or `evidence`: empty unless the value has that type and fits. */
struct span finding_json(struct arena *arena, const json_t *value, json_type type);

enum level finding_level_named(struct span name);
const char *finding_level_name(enum level level);
