/* stepscope export: a log folder's scalars as CSV, its text as JSON lines, and its images and sounds as
 * files. */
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

enum { POINTS_PER_REQUEST = 50000, TEXTS_PER_REQUEST = 100, MAX_STEM_BYTES = 200 };

#define LOADING_PAUSE_MICROSECONDS 20000

struct export
{
    const char *output;
    struct service service;
    struct arena arena;
    long long runs, points, images, sounds, texts;
};

static const struct option_row rows[] = {
    { "--output", "-o", OPTION_TEXT, offsetof(struct export, output), "DIR", NULL,
      "the folder to write to; it is made if need be" },
};

static const struct option_table OPTIONS = {
    .usage = "export DIR --output DIR",
    .about = "Writes each run's scalar.csv, text.jsonl, image/ and audio/, in a folder named as the run.",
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
    bool ok = output_open(&output, &export->arena, folder, err), is_first = true, has_strands = false;
    const char *tag;
    json_object_foreach (scalars, tag, summary)
        has_strands |= member_int(summary, "strands") > 1;
    json_object_foreach (scalars, tag, summary) {
        long long count = member_int(summary, "count");
        for (long long done = 0; ok && done < count; done += POINTS_PER_REQUEST, is_first = false)
            ok = api_download(&export->service.api, output.stream, err,
                              "/api/v1/runs/csv?run=%s&tag=%s&offset=%lld&limit=%d&header=%d&strands=%d",
                              member_text(run, "id"), tag, done, POINTS_PER_REQUEST, is_first, has_strands);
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

/* One of a run's images or sounds. */
struct media {
    const char *run, *kind, *tag;
    long long sample, step;
    double time;
    bool shares_step; /* with a later one, which has the plain name */
};

static bool export_file(struct export *export, const struct media *media, const char *folder,
                        struct error *err)
{
    struct arena scratch = { 0 };
    struct output output;
    bool ok =
        output_open(&output, &scratch, folder, err) &&
        api_download(&export->service.api, output.stream, err, "/api/v1/runs/%s?run=%s&tag=%s&sample=%lld",
                     media->kind, media->run, media->tag, media->sample) &&
        (fflush(output.stream) == 0 || error_from_errno(err, "write in", folder));
    bool is_image = strcmp(media->kind, "image") == 0;
    struct buffer name = { 0 };
    add_stem(&name, span_of(media->tag));
    buffer_format(&name, "_%lld", media->step);
    if (media->shares_step)
        buffer_format(&name, "~%lld", media->sample);
    buffer_format(&name, ".%s",
                  ok && is_image ? picture_format_at(fileno(output.stream), 0)->extension : "wav");
    ok = output_close(&output, buffer_string(&name), ok, err);
    *(is_image ? &export->images : &export->sounds) += ok;
    buffer_free(&name);
    arena_release(&scratch);
    return ok;
}

/* By step, and then as they were written. */
static int compare_media(const void *a, const void *b)
{
    const struct media *first = a, *second = b;
    if (first->step != second->step)
        return first->step < second->step ? -1 : 1;
    if (first->time != second->time)
        return first->time < second->time ? -1 : 1;
    return first->sample < second->sample ? -1 : 1;
}

static bool export_media_tag(struct export *export, struct media media, const char *folder, struct error *err)
{
    json_t *list = api_get(&export->service.api, err, "/api/v1/runs/samples?kind=%s&run=%s&tag=%s",
                           media.kind, media.run, media.tag);
    VECTOR(struct media) all = { 0 };
    MEMBER_FOREACH (step, list, "steps") {
        media.step = member_as_int(step);
        media.time = json_number_value(json_array_get(json_object_get(list, "times"), step_at));
        media.sample = member_as_int(json_array_get(json_object_get(list, "samples"), step_at));
        VECTOR_PUSH(&all, media);
    }
    VECTOR_SORT(&all, compare_media);
    bool ok = list != NULL;
    VECTOR_FOREACH (each, &all) {
        each->shares_step = each != VECTOR_LAST(&all) && each[1].step == each->step;
        ok = ok && export_file(export, each, folder, err);
    }
    VECTOR_FREE(&all);
    json_decref(list);
    return ok;
}

static bool export_media(struct export *export, json_t *run, const char *kind, const char *folder,
                         struct error *err)
{
    folder = arena_format(&export->arena, "%s/%s", folder, kind).ptr;
    MEMBER_FOREACH (tag, json_object_get(run, "tags"), kind)
        if (!export_media_tag(export, (struct media){ member_text(run, "id"), kind, member_as_text(tag) },
                              folder, err))
            return false;
    return true;
}

/* The server gives the newest first, so the pages are asked for from the far end. */
static bool export_text_tag(struct export *export, const char *id, json_t *tag, FILE *stream,
                            struct error *err)
{
    struct api *api = &export->service.api;
    json_t *page = api_get(api, err, "/api/v1/runs/texts?run=%s&tag=%s&limit=1", id, member_as_text(tag));
    for (long long left = member_int(page, "total"); page && left;) {
        long long count = MIN(left, TEXTS_PER_REQUEST);
        left -= count;
        json_decref(page);
        page = api_get(api, err, "/api/v1/runs/texts?run=%s&tag=%s&offset=%lld&limit=%lld", id,
                       member_as_text(tag), left, count);
        const json_t *texts = json_object_get(page, "texts");
        for (size_t i = json_array_size(texts); i--; export->texts++) {
            json_t *text = json_array_get(texts, i);
            json_object_set(text, "tag", tag);
            json_dumpf(text, stream, JSON_COMPACT);
            fputc('\n', stream);
        }
    }
    bool ok = page != NULL;
    json_decref(page);
    return ok;
}

static bool export_texts(struct export *export, json_t *run, const char *folder, struct error *err)
{
    json_t *tags = json_object_get(json_object_get(run, "tags"), "text");
    if (!json_array_size(tags))
        return true;
    struct output output;
    bool ok = output_open(&output, &export->arena, folder, err);
    ITEMS_FOREACH (tag, tags)
        ok = ok && export_text_tag(export, member_text(run, "id"), tag, output.stream, err);
    ok = ok && (!ferror(output.stream) || error_from_errno(err, "write in", folder));
    return output_close(&output, "text.jsonl", ok, err);
}

static long long count_written(const struct export *export)
{
    return export->points + export->images + export->sounds + export->texts;
}

static bool export_run(struct export *export, json_t *run, struct error *err)
{
    const char *id = member_text(run, "id");
    MEMBER_FOREACH (fault, run, "damage")
        log_warning("%s, %s: %s; the rest is exported", id, member_text(fault, "file"),
                    member_text(fault, "reason"));
    MEMBER_FOREACH (skipped, run, "skipped")
        log_warning("%s: skipped %s", id, member_text(skipped, "what"));
    const char *folder = arena_format(&export->arena, "%s%s", export->output, id + 1).ptr; /* less its dot */
    long long before = count_written(export);
    bool ok = export_scalars(export, run, folder, err) && export_media(export, run, "image", folder, err) &&
              export_media(export, run, "audio", folder, err) && export_texts(export, run, folder, err);
    export->runs += count_written(export) > before;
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
    MEMBER_FOREACH (folder, list, "left_out")
        log_warning("%s: %s", member_text(folder, "id"), member_text(folder, "reason"));
    MEMBER_FOREACH (run, list, "runs")
        ok = ok && export_run(export, run, err);
    json_decref(list);
    service_close(&export->service);
    return ok && (export->runs ||
                  error_set(err, &NO_SUCH_PATH, "%s holds no scalars or images, nor text or audio", logdir));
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
    text_add(&out, "Wrote %lld point%s", export.points, text_plural(export.points));
    if (export.texts)
        text_add(&out, ", %lld text%s", export.texts, text_plural(export.texts));
    if (export.sounds)
        text_add(&out, ", %lld sound%s", export.sounds, text_plural(export.sounds));
    text_add(&out, " and %lld image%s of %lld run%s to %s\n", export.images, text_plural(export.images),
             export.runs, text_plural(export.runs), export.output);
    return text_print(&out, stdout) ? EXIT_FINE : EXIT_FAILED;
}
