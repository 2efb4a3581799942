/* A constant's ValueProto. */
#pragma once

#include "proto/graph.h"

enum graph_value_kind {
    VALUE_ABSENT, /* the job left it out */
    VALUE_TENSOR,
    VALUE_NUMBER, /* or a boolean */
    VALUE_OTHER,  /* text, a type, a tuple or a list */
};

struct graph_value {
    enum graph_value_kind kind;
    struct graph_slot type; /* as it is shown: rank 0 unless it is a tensor */
    /* Little-endian and not aligned: the elements of a tensor or number, the numbers of a tuple or list that
     * holds nothing else, or the bytes of a text. A tensor's length is as sent, and may not fit its shape. */
    struct span content;
    enum datatype element_type; /* of `content`; DT_UNDEFINED if that is not numbers */
};

/* Reads a value of the debugger's dialect. `content` lies in `message` or in the arena. */
struct graph_value graph_value_read(struct span message, struct arena *arena);

/* Writes a value that is no tensor as JSON: a number, a boolean, a string, a type's name, or a list. */
void graph_value_emit(struct buffer *out, const char *key, struct span message);

/* Gives the value's own dtype, and fills in the type of the constant's one output. */
enum datatype graph_value_type(struct span message, enum graph_dialect dialect, struct graph_slot *slot);
