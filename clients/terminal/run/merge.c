#include "clients/terminal/run/merge.h"

#include "base/vector.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/member.h"

struct merge {
    json_t *by_fault;
    VECTOR(json_t *) list; /* borrowed from `by_fault` */
};

static void add_rank(json_t *ranks, long long rank)
{
    size_t at = json_array_size(ranks);
    while (at && member_as_int(json_array_get(ranks, at - 1)) > rank)
        at--;
    if (!at || member_as_int(json_array_get(ranks, at - 1)) != rank)
        json_array_insert_new(ranks, at, json_integer(rank));
}

/* Takes over the finding. Ranks that saw one fault share an entry. */
static void add(struct merge *merge, json_t *finding)
{
    char *fault =
        xformat("%s %s %lld %lld %s %s", member_text(finding, "kind"), member_text(finding, "level"),
                member_int(finding, "step"), member_int(finding, "line"), member_text(finding, "name"),
                member_text(finding, "headline"));
    json_t *first = json_object_get(merge->by_fault, fault);
    if (!first) {
        json_object_set_nocheck(merge->by_fault, fault, first = finding);
        VECTOR_PUSH(&merge->list, first);
    }
    json_t *ranks = json_object_get(first, "ranks");
    if (first != finding)
        MEMBER_FOREACH (rank, finding, "ranks")
            add_rank(ranks, member_as_int(rank));
    json_object_set_new(first, "count",
                        json_integer(MAX(member_int(first, "count"), member_int(finding, "count"))));
    json_object_set(first, "rank", json_array_get(ranks, 0));
    json_decref(finding);
    free(fault);
}

/* When the last process began that went on to train with no error. */
static double find_last_fresh_start(json_t *processes)
{
    double last = 0;
    json_t *process;
    const char *id;
    json_object_foreach (processes, id, process) {
        bool is_healthy = member_int(process, "steps") > 0;
        MEMBER_FOREACH (finding, process, "findings")
            is_healthy &= !member_is(finding, "level", "error");
        if (is_healthy)
            last = MAX(last, member_number(process, "began"));
    }
    return last;
}

static void add_own(struct merge *merge, const json_t *process, const json_t *listed, double fresh_start)
{
    bool was_restarted = member_exists(process, "ended") && member_number(process, "ended") < fresh_start;
    MEMBER_FOREACH (sent, process, "findings") {
        json_t *finding = json_deep_copy(sent);
        json_object_set_new(finding, "rank", json_integer(member_int(process, "rank")));
        json_object_set_new(finding, "ranks", json_pack("[I]", (json_int_t)member_int(process, "rank")));
        char *identity = finding_identity(finding);
        const json_t *twin = json_object_get(listed, identity);
        free(identity);
        json_object_update_new(finding,
                               json_pack("{sO?,sO?}", "graph_name", json_object_get(twin, "graph_name"),
                                         "node_name", json_object_get(twin, "node_name")));
        MEMBER_FOREACH (rank, twin, "ranks")
            add_rank(json_object_get(finding, "ranks"), member_as_int(rank));
        if (was_restarted && member_is(finding, "kind", "exception") && member_is(finding, "level", "error"))
            json_object_set_new(finding, "level", json_string("warning"));
        add(merge, finding);
    }
}

static bool is_on_this_machine(json_t *processes, const json_t *finding)
{
    json_t *process;
    const char *id;
    json_object_foreach (processes, id, process)
        if (member_int(process, "rank") == member_int(finding, "rank"))
            return true;
    return false;
}

static int earliest_cause_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    const long long keys[][2] = {
        { member_is(a, "level", "note"), member_is(b, "level", "note") },
        { member_is_true(a, "secondhand"), member_is_true(b, "secondhand") },
        { member_int(a, "step"), member_int(b, "step") },
        { member_int(a, "number"), member_int(b, "number") },
        { member_int(a, "rank"), member_int(b, "rank") },
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

json_t *merge_findings(json_t *processes, json_t *listed)
{
    struct merge merge = { json_object() };
    double fresh_start = find_last_fresh_start(processes);
    json_t *item, *findings = json_array();
    const char *key;
    json_object_foreach (processes, key, item)
        add_own(&merge, item, listed, fresh_start);
    json_object_foreach (listed, key, item)
        if (!is_on_this_machine(processes, item))
            add(&merge, json_deep_copy(item));
    if (merge.list.count)
        qsort(merge.list.items, merge.list.count, sizeof *merge.list.items, earliest_cause_first);
    VECTOR_FOREACH (finding, &merge.list) {
        json_object_del(*finding, "number");
        json_array_append(findings, *finding);
    }
    VECTOR_FREE(&merge.list);
    json_decref(merge.by_fault);
    return findings;
}
