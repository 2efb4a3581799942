#include "streams/workspace/state_file.h"

#include "base/file.h"

static bool check_size(const struct state_file *file, size_t size, struct error *err)
{
    return size <= file->format->largest || error_set(err, &OVER_LIMIT, "%s may take at most %zu MiB",
                                                      file->path, file->format->largest / MIB);
}

enum outcome state_file_read_step(struct state_file *file, struct error *err)
{
    struct error why;
    if (file->json.root)
        return DONE;
    if (!file->input.file && !input_open(&file->input, file->path, file->path, &why))
        return why.kind == &NO_SUCH_PATH || error_set(err, why.kind, "%s", why.message);
    if (!check_size(file, file->json.text.len, err))
        return FAILED;
    enum outcome outcome = json_file_step(&file->json, &file->input, err);
    if (outcome == DONE &&
        json_index_number(json_index_get(file->json.root, "version")) != file->format->version)
        return error_set(err, &BAD_VALUE, "%s is not version %d of its format", file->path,
                         file->format->version);
    return outcome;
}

bool state_file_write(const struct state_file *file, struct span members, struct error *err)
{
    struct buffer text = { 0 };
    buffer_format(&text, "{\"version\":%d,", file->format->version);
    buffer_add(&text, members);
    buffer_add(&text, SPAN("}\n"));
    bool ok = check_size(file, text.len, err) && file_replace(file->path, buffer_span(&text), err);
    buffer_free(&text);
    return ok;
}

void state_file_free(struct state_file *file)
{
    input_close(&file->input);
    json_file_free(&file->json);
    free(file->path);
}
