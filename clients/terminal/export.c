/* stepscope export: a log folder's scalars as CSV, and its images as files. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/options.h"
#include "clients/terminal/member.h"
#include "clients/terminal/service.h"
#include "clients/terminal/text.h"
#include "clients/terminal/tools.h"
#include "proto/crc32c.h"
#include "proto/picture.h"

enum { POINTS_PER_REQUEST = 50000, MAX_STEM_BYTES = 200 };

#define LOADING_PAUSE_MICROSECONDS 20000

struct export
{
    const char *output;
    struct service service;
    struct arena arena;
    long long runs, points, images;
};

static const struct option_row rows[] = {
    { "--output", "-o", OPTION_TEXT, offsetof(struct export, output), "DIR", NULL,
      "the folder to write to; it is made if need be" },
};

static const struct option_table OPTIONS = {
    .usage = "export DIR --output DIR",
    .about =
        "Writes each run's scalars to scalar.csv and its images to image/, in a folder named as the run.",
    .rows = rows,
    .count = COUNT_OF(rows),
};

/* The list of runs, once everything has been read. */
static json_t *await_runs(struct api *api, struct error *err)
{
    for (long long revision = 0;; usleep(LOADING_PAUSE_MICROSECONDS)) {
        json_t *list = api_get(api, err, "/api/v1/runs?after=%lld", revision);
        if (!list)
            return NULL;
        bool is_loaded = member_is_true(list, "listed") &&
                         member_int(list, "bytes_read") == member_int(list, "bytes_total");
        revision = member_int(list, "revision");
        json_decref(list);
        if (is_loaded)
            return api_get(api, err, "/api/v1/runs");
    }
}

/* A file is written under a passing name, so that one which is there is whole. */
struct output {
    const char *folder, *draft;
    FILE *stream;
};

static bool output_open(struct output *output, struct arena *arena, const char *folder, struct error *err)
{
    const char *draft = arena_format(arena, "%s/.stepscope-%d", folder, (int)getpid()).ptr;
    *output = (struct output){ folder, draft };
    return file_make_folders(folder, 0777, err) &&
           ((output->stream = fopen(draft, "w+xe")) || error_from_errno(err, "write in", folder));
}

/* Gives the file its name, or removes it unless `ok`. */
static bool output_close(struct output *output, const char *name, bool ok, struct error *err)
{
    if (!output->stream)
        return false;
    char *path = xformat("%s/%s", output->folder, name);
    bool is_whole = fclose(output->stream) == 0;
    ok = ok && ((is_whole && rename(output->draft, path) == 0) || error_from_errno(err, "write", path));
    if (!ok)
        unlink(output->draft);
    free(path);
    return ok;
}

static bool export_scalars(struct export *export, json_t *run, const char *folder, struct error *err)
{
    json_t *scalars = json_object_get(run, "scalars"), *summary;
    if (!json_object_size(scalars))
        return true;
    struct output output;
    bool ok = output_open(&output, &export->arena, folder, err), is_first = true;
    const char *tag;
    json_object_foreach (scalars, tag, summary) {
        long long count = member_int(summary, "count");
        for (long long done = 0; ok && done < count; done += POINTS_PER_REQUEST, is_first = false)
            ok = api_download(&export->service.api, output.stream, err,
                              "/api/v1/runs/csv?run=%s&tag=%s&offset=%lld&limit=%d&header=%d",
                              member_text(run, "id"), tag, done, POINTS_PER_REQUEST, is_first);
        export->points += count;
    }
    return output_close(&output, "scalar.csv", ok, err);
}

/* A tag as the start of a file's name. Different tags stay different, and none leaves the folder. */
static void add_stem(struct buffer *out, struct span tag)
{
    size_t i = 0;
    for (; i < tag.len && (out->len < MAX_STEM_BYTES || (tag.ptr[i] & 0xc0) == 0x80); i++) {
        unsigned char byte = (unsigned char)tag.ptr[i];
        if (byte < ' ' || strchr("/\\%:*?\"<>|~\x7f", byte) || (i == 0 && strchr(".- ", byte)))
            buffer_format(out, "%%%02X", byte);
        else
            buffer_add_byte(out, (char)byte);
    }
    if (i < tag.len)
        buffer_format(out, "~%08x", crc32c_extend(0, tag));
}

static bool export_image(struct export *export, const char *id, const char *tag, long long step,
                         const char *folder, struct error *err)
{
    struct arena scratch = { 0 };
    struct output output;
    bool ok = output_open(&output, &scratch, folder, err) &&
              api_download(&export->service.api, output.stream, err,
                           "/api/v1/runs/image?run=%s&tag=%s&step=%lld", id, tag, step) &&
              (fflush(output.stream) == 0 || error_from_errno(err, "write in", folder));
    struct buffer name = { 0 };
    add_stem(&name, span_of(tag));
    buffer_format(&name, "_%lld.%s", step, ok ? picture_format_at(fileno(output.stream), 0)->extension : "");
    ok = output_close(&output, buffer_string(&name), ok, err);
    export->images += ok;
    buffer_free(&name);
    arena_release(&scratch);
    return ok;
}

static bool export_images(struct export *export, json_t *run, const char *folder, struct error *err)
{
    const char *id = member_text(run, "id");
    folder = arena_format(&export->arena, "%s/image", folder).ptr;
    MEMBER_FOREACH (tag, json_object_get(run, "tags"), "image") {
        json_t *samples = api_get(&export->service.api, err, "/api/v1/runs/samples?kind=image&run=%s&tag=%s",
                                  id, member_as_text(tag));
        bool ok = samples != NULL;
        MEMBER_FOREACH (step, samples, "steps")
            ok = ok && export_image(export, id, member_as_text(tag), member_as_int(step), folder, err);
        json_decref(samples);
        if (!ok)
            return false;
    }
    return true;
}

static bool export_run(struct export *export, json_t *run, struct error *err)
{
    const char *id = member_text(run, "id");
    MEMBER_FOREACH (fault, run, "damage")
        log_warning("%s, %s: %s; the rest is exported", id, member_text(fault, "file"),
                    member_text(fault, "reason"));
    const char *folder = arena_format(&export->arena, "%s%s", export->output, id + 1).ptr; /* less its dot */
    long long before = export->points + export->images;
    bool ok = export_scalars(export, run, folder, err) && export_images(export, run, folder, err);
    export->runs += export->points + export->images > before;
    return ok;
}

static bool export_folder(struct export *export, const char *logdir, struct error *err)
{
    char from[PATH_MAX], to[PATH_MAX];
    if (!realpath(logdir, from))
        return error_from_errno(err, "open", logdir);
    if (realpath(export->output, to) && strcmp(from, to) == 0)
        return error_set(err, &BAD_VALUE, "nothing is written into a log folder: give another --output");
    bool ok = service_start(&export->service, from, err);
    json_t *list = ok ? await_runs(&export->service.api, err) : NULL;
    ok = list != NULL;
    MEMBER_FOREACH (run, list, "runs")
        ok = ok && export_run(export, run, err);
    json_decref(list);
    service_close(&export->service);
    return ok && (export->runs || error_set(err, &NO_SUCH_PATH, "%s holds no scalars or images", logdir));
}

int export_command(int argc, char **argv)
{
    struct export export = { 0 };
    word_list operands = { 0 };
    options_parse_or_exit(&OPTIONS, argc, argv, &export, &operands);
    const char *logdir = operands.count == 1 ? operands.items[0] : NULL;
    VECTOR_FREE(&operands);
    if (!logdir || !span_of(export.output).len)
        return options_usage_error(&OPTIONS, "give one log folder, and --output");

    struct error err;
    bool ok = export_folder(&export, logdir, &err);
    arena_release(&export.arena);
    if (!ok) {
        log_error("%s", err.message);
        return EXIT_FAILED;
    }
    struct buffer out = { 0 };
    text_add(&out, "Wrote %lld point%s and %lld image%s of %lld run%s to %s\n", export.points,
             text_plural(export.points), export.images, text_plural(export.images), export.runs,
             text_plural(export.runs), export.output);
    return text_print(&out, stdout) ? EXIT_FINE : EXIT_FAILED;
}
