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

/* Whether the frame's file belongs to an installed package, and so not to the user. */
bool stack_frame_is_library(const struct stack_frame *frame);

/* The innermost frame in the user's own files, else the innermost with a file. False if there is neither. */
bool stack_find_source(struct span stack, struct stack_frame *source);
