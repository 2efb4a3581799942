#include "streams/debugger/findings.h"

static const char *const LEVEL_NAMES[] = { "", "note", "warning", "error" };

enum level finding_level_named(struct span name)
{
    enum level level = LEVEL_ERROR;
    while (level != LEVEL_UNSET && !span_is(name, LEVEL_NAMES[level]))
        level--;
    return level;
}

const char *finding_level_name(enum level level)
{
    return LEVEL_NAMES[level];
}

enum level finding_level(const struct finding *finding)
{
    if (finding->level)
        return finding->level;
    struct span kind = finding->kind;
    return span_is(kind, "nan") || span_is(kind, "inf") || span_is(kind, "exception") ? LEVEL_ERROR
                                                                                      : LEVEL_WARNING;
}

struct span finding_json(struct arena *arena, const json_t *value, json_type type)
{
    char text[FINDING_MAX_TEXT];
    size_t length =
        value && json_typeof(value) == type ? json_dumpb(value, text, sizeof text, JSON_COMPACT) : 0;
    return arena_copy(arena, (struct span){ text, length <= sizeof text ? length : 0 });
}

static bool comes_after(const struct finding *a, const struct finding *b)
{
    if ((a->level == LEVEL_NOTE) != (b->level == LEVEL_NOTE))
        return a->level == LEVEL_NOTE;
    return a->is_secondhand != b->is_secondhand ? a->is_secondhand : a->step > b->step;
}

static void copy_texts(struct finding *finding)
{
    struct span *texts[] = { &finding->kind,     &finding->name,    &finding->file,   &finding->message,
                             &finding->headline, &finding->code,    &finding->detail, &finding->advice,
                             &finding->related,  &finding->evidence };
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += MIN(texts[i]->len, FINDING_MAX_TEXT) + 1;
    char *at = finding->texts = xcalloc(size, 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct span text = span_take(texts[i], FINDING_MAX_TEXT);
        *texts[i] = (struct span){ text.len ? memcpy(at, text.ptr, text.len) : at, text.len };
        at += text.len + 1;
    }
}

bool findings_add(struct findings *findings, struct finding finding)
{
    for (size_t i = 0; finding.number && i < findings->list.count; i++) {
        struct finding *old = &findings->list.items[i];
        if (old->rank == finding.rank && old->number == finding.number) {
            free(old->texts);
            VECTOR_REMOVE(&findings->list, i);
        }
    }
    if (findings->list.count == FINDINGS_MAX)
        return false;
    copy_texts(&finding);
    findings->revision++;
    struct finding *place = VECTOR_ADD(&findings->list);
    for (; place > findings->list.items && comes_after(&place[-1], &finding); place--)
        place[0] = place[-1];
    *place = finding;
    return true;
}

void findings_clear(struct findings *findings)
{
    VECTOR_FOREACH (finding, &findings->list)
        free(finding->texts);
    VECTOR_FREE(&findings->list);
    findings->revision++;
}

size_t findings_count_above_notes(const struct findings *findings)
{
    size_t count = 0;
    VECTOR_FOREACH (finding, &findings->list)
        count += finding->level != LEVEL_NOTE;
    return count;
}

bool findings_are_same_fault(const struct finding *a, const struct finding *b)
{
    return a->rank != b->rank && a->step == b->step && a->line == b->line && a->level == b->level &&
           span_equal(a->headline, b->headline) && span_equal(a->kind, b->kind) &&
           span_equal(a->name, b->name);
}
