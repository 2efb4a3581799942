/* Explained faults, earliest cause first. This is the one place where those of several ranks become one. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

enum { FINDINGS_MAX = 1000, FINDING_MAX_TEXT = 8192 };

enum level { LEVEL_UNSET, LEVEL_NOTE, LEVEL_WARNING, LEVEL_ERROR, LEVEL_COUNT };

/* One process's part in a finding. */
struct witness {
    int64_t rank, attempt, number, count;
    enum level level;
};

/* An empty text, or a line of 0, is unknown. */
struct finding {
    struct span kind;
    int64_t step;
    int64_t rank, attempt;
    struct span name;
    struct span file;
    int64_t line;
    struct span message, headline, code, detail, advice;
    struct span related, evidence; /* valid JSON, or empty */
    struct span blamed;            /* the same: the ranks at fault, if those are not the witnesses */
    enum level level;
    int64_t count;
    int64_t number;     /* the process's own for it, or 0 */
    bool is_secondhand; /* it spread from another rank */

    /* Of one in a list. Its words are those of the lowest rank that gave it its level. */
    uint64_t fault, id;
    VECTOR(struct witness) witnesses; /* by rank, then by attempt */
    char *texts;
};

/* All zeros is empty. */
struct findings {
    VECTOR(struct finding) list;
    uint64_t revision; /* a finding changes in place, as when it recurs */
    uint64_t dropped;  /* past FINDINGS_MAX, those that matter least */
};

/* Copies it, with each text cut to FINDING_MAX_TEXT, in the place of that process's last one of its number.
 * Findings of one kind, step, name and line are one fault. True if it is new, or has a higher level now. */
bool findings_add(struct findings *findings, struct finding finding);
void findings_clear(struct findings *findings);

size_t findings_count(const struct findings *findings, enum level level);

static inline size_t findings_count_above_notes(const struct findings *findings)
{
    return findings->list.count - findings_count(findings, LEVEL_NOTE);
}

/* One that was given no level has that of its kind. */
enum level finding_level(const struct finding *finding);
enum level finding_level_named(struct span name);
const char *finding_level_name(enum level level);

/* As `related` or `evidence`: empty unless the value has that type and fits. */
struct span finding_json(struct arena *arena, const json_t *value, json_type type);

/* The JSON of docs/api/jobs.md, less the node. What is read lasts as long as `json` and the arena. */
struct finding finding_read(struct arena *arena, const json_t *json, int64_t rank);
void finding_emit(struct buffer *out, const struct finding *finding); /* into an open object */
