/* Explained faults, earliest cause first. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

enum { FINDINGS_MAX = 1000, FINDING_MAX_TEXT = 8192 };

/* An empty text, or a line of 0, is unknown. */
struct finding {
    struct span kind;
    int64_t step;
    int64_t rank;
    struct span name;
    struct span file;
    int64_t line;
    struct span message, headline, code, detail;
    bool is_secondhand; /* it spread from another rank */
};

/* All zeros is empty. */
struct findings {
    VECTOR(struct finding) list;
    struct arena texts;
};

/* Copies it, with each text cut to FINDING_MAX_TEXT. False past FINDINGS_MAX. */
bool findings_add(struct findings *findings, struct finding finding);
void findings_clear(struct findings *findings);
