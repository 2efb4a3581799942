#include "streams/jobs/findings.h"

#include <inttypes.h>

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

static void copy_texts(struct finding *finding)
{
    struct span *texts[] = { &finding->kind,     &finding->name,     &finding->file,   &finding->message,
                             &finding->headline, &finding->code,     &finding->detail, &finding->advice,
                             &finding->related,  &finding->evidence, &finding->blamed };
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

static uint64_t fault_of(const struct finding *finding)
{
    struct buffer key = { 0 };
    buffer_format(&key, "%.*s %" PRId64 " %" PRId64 " %d %.*s", SPAN_ARGS(finding->kind), finding->step,
                  finding->line, finding->is_secondhand, SPAN_ARGS(finding->name));
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a, since an id must be the same in every process */
    for (size_t i = 0; i < key.len; i++)
        hash = (hash ^ (unsigned char)key.data[i]) * 0x100000001b3;
    buffer_free(&key);
    return hash;
}

/* Where the process of `of` is among the witnesses, or would be. */
static bool find_witness(const struct finding *listed, const struct finding *of, size_t *place)
{
    const struct witness *all = listed->witnesses.items;
    size_t count = listed->witnesses.count;
    *place =
        BISECT(i, 0, count, all[i].rank != of->rank ? all[i].rank < of->rank : all[i].attempt < of->attempt);
    return *place < count && all[*place].rank == of->rank && all[*place].attempt == of->attempt;
}

static void sum_up(struct finding *finding)
{
    finding->level = LEVEL_UNSET;
    finding->count = 1;
    VECTOR_FOREACH (witness, &finding->witnesses) {
        if (witness->level > finding->level) {
            finding->level = witness->level;
            finding->rank = witness->rank;
        }
        finding->count = MAX(finding->count, witness->count);
    }
}

static void remove_at(struct findings *findings, size_t at)
{
    free(findings->list.items[at].texts);
    VECTOR_FREE(&findings->list.items[at].witnesses);
    VECTOR_REMOVE(&findings->list, at);
}

/* Takes back what the process said before under that number. Gives the level that the finding had. */
static enum level withdraw(struct findings *findings, const struct finding *update)
{
    for (size_t at = 0, place; update->number && at < findings->list.count; at++) {
        struct finding *old = &findings->list.items[at];
        if (!find_witness(old, update, &place) || old->witnesses.items[place].number != update->number)
            continue;
        enum level level = old->level;
        VECTOR_REMOVE(&old->witnesses, place);
        sum_up(old);
        if (!old->witnesses.count)
            remove_at(findings, at);
        return level;
    }
    return LEVEL_UNSET;
}

static bool comes_after(const struct finding *a, const struct finding *b)
{
    if ((a->level == LEVEL_NOTE) != (b->level == LEVEL_NOTE))
        return a->level == LEVEL_NOTE;
    if (a->is_secondhand != b->is_secondhand)
        return a->is_secondhand;
    return a->step != b->step ? a->step > b->step : b->number && a->number > b->number;
}

/* At most two are out of place. */
static void sort(struct findings *findings)
{
    struct finding *first = findings->list.items;
    VECTOR_FOREACH (each, &findings->list) {
        if (each == first || !comes_after(&each[-1], each))
            continue;
        struct finding moved = *each, *place = each;
        for (; place > first && comes_after(&place[-1], &moved); place--)
            place[0] = place[-1];
        *place = moved;
    }
}

static int weight_of(const struct finding *finding)
{
    return finding->is_secondhand && finding->level != LEVEL_NOTE ? LEVEL_NOTE + 1 : 2 * (int)finding->level;
}

static void drop_least(struct findings *findings)
{
    size_t least = 0;
    for (size_t at = 1; at < findings->list.count; at++)
        if (weight_of(&findings->list.items[at]) <= weight_of(&findings->list.items[least]))
            least = at;
    remove_at(findings, least);
    findings->dropped++;
}

/* The entry that the finding joins, which may be new and blank. Two from one process are never merged. */
static struct finding *find_entry(struct findings *findings, const struct finding *finding, size_t *place)
{
    uint64_t fault = fault_of(finding), id = fault;
    VECTOR_FOREACH (listed, &findings->list) {
        if (listed->fault != fault)
            continue;
        if (!find_witness(listed, finding, place))
            return listed;
        id = MAX(id, listed->id + 1);
    }
    *place = 0;
    VECTOR_PUSH(&findings->list, (struct finding){ .fault = fault, .id = id });
    return VECTOR_LAST(&findings->list);
}

bool findings_add(struct findings *findings, struct finding finding)
{
    size_t place;
    finding.level = finding_level(&finding);
    enum level withdrawn = withdraw(findings, &finding);
    struct finding *entry = find_entry(findings, &finding, &place);
    bool is_news = finding.level > MAX(entry->level, withdrawn);
    if (finding.level > entry->level || (finding.level == entry->level && finding.rank < entry->rank)) {
        copy_texts(&finding);
        free(entry->texts);
        finding.fault = entry->fault;
        finding.id = entry->id;
        finding.witnesses = entry->witnesses;
        *entry = finding;
    }
    struct witness *slot = VECTOR_ADD(&entry->witnesses);
    for (; slot > entry->witnesses.items + place; slot--)
        slot[0] = slot[-1];
    *slot = (struct witness){ finding.rank, finding.attempt, finding.number, finding.count, finding.level };
    sum_up(entry);
    sort(findings);
    if (findings->list.count > FINDINGS_MAX)
        drop_least(findings);
    findings->revision++;
    return is_news;
}

void findings_clear(struct findings *findings)
{
    while (findings->list.count)
        remove_at(findings, findings->list.count - 1);
    VECTOR_FREE(&findings->list);
    findings->revision++;
    findings->dropped = 0;
}

size_t findings_count(const struct findings *findings, enum level level)
{
    size_t count = 0;
    VECTOR_FOREACH (finding, &findings->list)
        count += finding->level == level;
    return count;
}
