#include "streams/jobs/eviction.h"

#include <math.h>

#include "base/clock.h"

#define QUIET_SECONDS 600 /* after which a file of a running job is taken for an earlier attempt's */

static const struct rule {
    enum job_part part;
    bool spares_newest; /* that has this part: last night's evidence outranks old curves */
    bool takes_running;
    double share_of_status; /* if set, it applies while the status files alone take more than this */
} RULES[] = {
    { PART_STATUS, .spares_newest = true, .share_of_status = 0.75 }, /* or new jobs would keep nothing else */
    { PART_STEP, .spares_newest = true },
    { PART_CURVES, .spares_newest = true },
    { PART_STEP },
    { PART_CURVES, .takes_running = true },
    { PART_STATUS, .spares_newest = true },
};

static int oldest_first(const void *left, const void *right)
{
    const struct job_list_entry *a = *(struct job_list_entry *const *)left,
                                *b = *(struct job_list_entry *const *)right;
    return a->modified != b->modified ? (a->modified < b->modified ? -1 : 1) : strcmp(a->id, b->id);
}

static uint64_t line_in_index(const struct job_list_entry *entry)
{
    enum { NUMBERS = 100, FOLDER_ENTRY = 64 };
    return entry->summary.len ? entry->summary.len + NUMBERS + FOLDER_ENTRY : 0;
}

static void take_stock(struct eviction *self)
{
    VECTOR_FOREACH (entry, &self->list.entries) {
        VECTOR_PUSH(&self->by_age, entry);
        for (enum job_part part = 0; part < PART_COUNT; part++)
            self->bytes[part] += entry->bytes[part];
        self->bytes[PART_STATUS] += line_in_index(entry);
    }
    VECTOR_SORT(&self->by_age, oldest_first);
}

bool eviction_fell_short(const struct eviction *self)
{
    return self->bytes[PART_STEP] + self->bytes[PART_CURVES] + self->bytes[PART_STATUS] >
           self->list.history->size;
}

static bool applies(const struct eviction *self, const struct rule *rule)
{
    double share = (double)self->bytes[PART_STATUS] / (double)self->list.history->size;
    return eviction_fell_short(self) && share > rule->share_of_status;
}

static bool is_victim(const struct eviction *self, const struct rule *rule)
{
    const struct job_list_entry *entry = self->by_age.items[self->at];
    if (!entry->bytes[rule->part] || (entry->is_running && !rule->takes_running))
        return false;
    for (size_t later = self->at + 1; later < self->by_age.count; later++)
        if (self->by_age.items[later]->bytes[rule->part])
            return true;
    return !rule->spares_newest;
}

/* Another program may have been quicker, so what the entry had counts as freed, and not what we deleted. */
static void account(struct eviction *self, struct job_list_entry *entry, enum job_part evicted)
{
    for (enum job_part part = 0; part < PART_COUNT; part++) {
        uint64_t freed =
            entry->is_running ? MIN(self->walk.bytes[part], entry->bytes[part]) : entry->bytes[part];
        if (part == evicted || evicted == PART_STATUS) {
            entry->bytes[part] -= freed;
            self->bytes[part] -= freed;
        }
    }
    if (evicted == PART_STATUS) {
        self->bytes[PART_STATUS] -= line_in_index(entry);
        entry->summary.len = 0;
    }
    self->list.is_index_outdated = true;
}

static void evict_some(struct eviction *self, const struct rule *rule)
{
    struct job_list_entry *entry = self->by_age.items[self->at];
    struct error gone;
    double before = entry->is_running ? clock_wall() - QUIET_SECONDS : INFINITY;
    if ((self->walk.entries || job_walk_begin(&self->walk, self->list.history, span_of(entry->id), &gone)) &&
        job_walk_delete_step(&self->walk, rule->part, before) == AGAIN)
        return;
    account(self, entry, rule->part);
    job_walk_end(&self->walk);
    self->at++;
}

enum outcome eviction_step(struct eviction *self, struct error *err)
{
    assert(self->list.history->size);
    if (self->list.stage != JOB_LIST_WHOLE) {
        enum outcome outcome = job_list_step(&self->list, err);
        if (outcome == DONE)
            take_stock(self);
        return outcome == FAILED ? FAILED : AGAIN;
    }
    if (self->rule == COUNT_OF(RULES)) {
        job_list_save_index(&self->list);
        history_keep_size(self->list.history);
        return DONE;
    }
    const struct rule *rule = &RULES[self->rule];
    if (self->at == self->by_age.count || !applies(self, rule)) {
        self->rule++;
        self->at = 0;
    } else if (is_victim(self, rule)) {
        evict_some(self, rule);
    } else {
        self->at++;
    }
    return AGAIN;
}

void eviction_free(struct eviction *self)
{
    job_list_free(&self->list);
    job_walk_end(&self->walk);
    VECTOR_FREE(&self->by_age);
    *self = (struct eviction){ self->list };
}
