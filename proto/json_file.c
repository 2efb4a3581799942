#include "proto/json_file.h"

enum { VALUES_PER_STEP = 2048 };

enum outcome json_file_step(struct json_file *file, struct input *input, struct error *err)
{
    if (!input->ended) {
        if (!input_refill(input, err))
            return FAILED;
        buffer_add(&file->text, span_take(&input->unread, SIZE_MAX));
        return AGAIN;
    }
    if (!file->unparsed.ptr)
        file->unparsed = buffer_span(&file->text);
    enum outcome outcome = json_index_parse(&file->index, &file->unparsed, VALUES_PER_STEP);
    if (outcome == AGAIN)
        return AGAIN;
    json_index_skip_blanks(&file->index, &file->unparsed);
    if (outcome == FAILED || file->unparsed.len)
        return error_set(err, &BAD_VALUE, "%s, line %zu: %s", input->name, file->index.lines + 1,
                         file->unparsed.len ? "this is not JSON" : "the file ends too soon");
    file->root = file->index.nodes.items;
    return DONE;
}

void json_file_free(struct json_file *file)
{
    buffer_free(&file->text);
    json_index_free(&file->index);
    *file = (struct json_file){ 0 };
}
