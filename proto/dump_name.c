#include "proto/dump_name.h"

static bool take_last(struct span *rest, struct span *field)
{
    return span_split_last(*rest, '.', rest, field);
}

static bool take_last_number(struct span *rest, int64_t *number)
{
    struct span field;
    return take_last(rest, &field) && span_to_int(field, number) && *number >= 0;
}

/* Takes ".input.SLOT.FORMAT" or ".output.SLOT.FORMAT", and the DTYPE if one follows. */
static bool take_tensor_fields(struct span *rest, struct dump_name *name)
{
    struct span field;
    for (int trailing = 1; trailing <= 2 && take_last(rest, &field); trailing++) {
        struct span front = *rest;
        if (take_last_number(&front, &name->slot) && take_last(&front, &field) &&
            ((name->is_output = span_is(field, "output")) || span_is(field, "input"))) {
            *rest = front;
            return true;
        }
    }
    return false;
}

bool dump_name_parse(struct span file_name, struct dump_name *name)
{
    struct span rest = file_name;
    *name = (struct dump_name){ DUMP_FILE_BINARY, .is_output = true };
    if (span_skip(&rest, SPAN("Opdebug.Node_OpDebug."))) {
        name->kind = DUMP_FILE_OVERFLOW;
        return span_to_int(span_cut(&rest, '.'), &name->task) && rest.ptr &&
               span_to_int(span_cut(&rest, '.'), &name->stream);
    }
    if (span_ends_with(rest, SPAN(".npy"))) {
        name->kind = DUMP_FILE_NPY;
        rest.len -= strlen(".npy");
        if (!take_tensor_fields(&rest, name))
            return false;
    }
    if (!take_last_number(&rest, &name->time) || !take_last_number(&rest, &name->stream) ||
        !take_last_number(&rest, &name->task))
        return false;
    name->type = span_cut(&rest, '.'); /* NAME may hold dots, so the rest was counted from the right */
    name->node = rest;
    return name->type.len && name->node.len;
}

void dump_name_flatten(struct buffer *out, struct span name)
{
    char *flat = buffer_reserve(out, name.len);
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        flat[i] = (char)(c == '/' || c == '\\' || c == '.' || c == ' ' ? '_' : c);
    }
    out->len += name.len;
}
