/* The Python stack that MindSpore records for an operator, one frame on each line. */
#pragma once

#include "base/buffer.h"

struct stack_frame {
    struct span path; /* empty if the line names no file; `code` is then the whole line */
    uint64_t line;
    struct span code;
    bool has_substack;
};

/* Takes the next frame from the front of a trimmed text. False at its end. */
bool stack_frame_next(struct span *rest, struct stack_frame *frame);

/* Whether the frame, as MindInsight's page shows it, holds the word in any case. */
bool stack_frame_holds(const struct stack_frame *frame, struct span word, struct buffer *scratch);
