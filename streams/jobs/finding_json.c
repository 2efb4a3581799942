#include <inttypes.h>

#include "base/emit.h"
#include "base/field.h"
#include "streams/jobs/findings.h"

struct span finding_json(struct arena *arena, const json_t *value, json_type type)
{
    char text[FINDING_MAX_TEXT];
    size_t length =
        value && json_typeof(value) == type ? json_dumpb(value, text, sizeof text, JSON_COMPACT) : 0;
    return arena_copy(arena, (struct span){ text, length <= sizeof text ? length : 0 });
}

struct finding finding_read(struct arena *arena, const json_t *json, int64_t rank)
{
    return (struct finding){
        .kind = field_text_of(json, "kind"),
        .step = field_int_of(json, "step"),
        .rank = rank,
        .name = field_text_of(json, "name"),
        .file = field_text_of(json, "file"),
        .line = field_int_of(json, "line"),
        .message = field_text_of(json, "message"),
        .headline = field_text_of(json, "headline"),
        .code = field_text_of(json, "code"),
        .detail = field_text_of(json, "detail"),
        .advice = field_text_of(json, "advice"),
        .related = finding_json(arena, json_object_get(json, "related"), JSON_ARRAY),
        .evidence = finding_json(arena, json_object_get(json, "evidence"), JSON_OBJECT),
        .blamed = finding_json(arena, json_object_get(json, "blamed"), JSON_ARRAY),
        .level = finding_level_named(field_text_of(json, "level")),
        .count = field_int_of(json, "count"),
        .number = field_int_of(json, "number"),
        .is_secondhand = json_is_true(json_object_get(json, "secondhand")),
    };
}

static void emit_if_known(struct buffer *out, const char *key, struct span text)
{
    EMIT_IF(text.len, emit_span, out, key, text);
}

static void emit_witnesses(struct buffer *out, const struct finding *finding)
{
    int64_t first_attempt = INT64_MAX;
    if (finding->blamed.len)
        emit_raw(out, "ranks", finding->blamed);
    emit_array(out, finding->blamed.len ? "reporters" : "ranks");
    VECTOR_FOREACH (witness, &finding->witnesses) {
        if (witness == finding->witnesses.items || witness[-1].rank != witness->rank)
            emit_int(out, NULL, witness->rank);
        if (witness->attempt)
            first_attempt = MIN(first_attempt, witness->attempt);
    }
    emit_array_end(out);
    emit_int(out, "count", finding->count);
    if (first_attempt < INT64_MAX)
        emit_int(out, "attempt", first_attempt);
}

void finding_emit(struct buffer *out, const struct finding *finding)
{
    if (finding->witnesses.count) {
        emit_format(out, "id", "%012" PRIx64, finding->id & 0xffffffffffff);
        emit_witnesses(out, finding);
    }
    emit_span(out, "kind", finding->kind);
    emit_string(out, "level", finding_level_name(finding_level(finding)));
    emit_int(out, "step", finding->step);
    emit_int(out, "rank", finding->blamed.len ? strtoll(finding->blamed.ptr + 1, NULL, 10) : finding->rank);
    emit_span(out, "name", finding->name);
    emit_if_known(out, "file", finding->file);
    EMIT_IF(finding->file.len && finding->line > 0, emit_int, out, "line", finding->line);
    emit_span(out, "message", finding->message);
    emit_span(out, "headline", finding->headline.len ? finding->headline : finding->message);
    if (finding->is_secondhand)
        emit_bool(out, "secondhand", true);
    emit_if_known(out, "code", finding->code);
    emit_if_known(out, "detail", finding->detail);
    emit_if_known(out, "advice", finding->advice);
    emit_raw(out, "related", finding->related.len ? finding->related : SPAN("[]"));
    emit_raw(out, "evidence", finding->evidence.len ? finding->evidence : SPAN("{}"));
}
