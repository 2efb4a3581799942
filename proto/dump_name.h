/* The names of the files in a dump's iteration folder. */
#pragma once

#include "base/buffer.h"

enum dump_file_kind {
    DUMP_FILE_NPY,      /* TYPE.NAME.TASK.STREAM.TIME.(input|output).SLOT.FORMAT[.DTYPE].npy */
    DUMP_FILE_BINARY,   /* TYPE.NAME.TASK.STREAM.TIME: all tensors of one operator */
    DUMP_FILE_OVERFLOW, /* Opdebug.Node_OpDebug.TASK.STREAM.TIME...: the device's flag */
};

struct dump_name {
    enum dump_file_kind kind;
    struct span type, node;
    int64_t task, stream, time;
    int64_t slot;
    bool is_output;
};

/* False if the name fits none of the forms. */
bool dump_name_parse(struct span file_name, struct dump_name *name);

/* Appends a node's name as newer releases put it into a file's: with _ for each / \ . and space. */
void dump_name_flatten(struct buffer *out, struct span name);
