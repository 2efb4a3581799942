#include "clients/terminal/debug/filter.h"

#include "clients/terminal/debug/commands.h"

enum { NAMES_PER_REQUEST = 2000 };

/* clang-format off */
const struct filter_alias FILTER_ALIASES[] = {
    { "has_inf_or_nan", "tensor_overflow", NULL, "has_inf_or_nan", "holds a NaN or an infinity" },
    { "too_large", "tensor_too_large", "max_gt", "too_large=1e4", "has an element above that" },
    { "too_small", "tensor_too_small", "abs_mean_lt", "too_small=1e-9", "has a mean magnitude below that" },
    { "all_zero", "tensor_all_zero", "zero_percentage_ge", "all_zero, all_zero=90", "is all zeros, or 90% zeros" },
    { "range", "tensor_range", NULL, "range:start=-1,end=1,percentage_lt=50", "has under half its elements in the range" },
    { "not_changed", "weight_not_changed", "rtol", "not_changed", "is a weight that the step left as it was" },
    { "change_too_large", "weight_change_too_large", NULL, "change_too_large=0.1",
      "is a weight that moved by more of its size" },
    { "change_too_small", "weight_change_too_small", NULL, "change_too_small=1e-4",
      "is a weight that moved by less of its size" },
    { 0 },
};
/* clang-format on */

json_t *filter_catalogue(struct call *call)
{
    json_t *reply =
        api_get(call->remote->api, &call->err, "/api/v1/sessions/%s/conditions", remote_id(call->remote));
    return json_object_get(call_keep(call, reply), "conditions");
}

static const json_t *find_condition(struct span name, const json_t *catalogue, const char **preferred,
                                    struct error *err)
{
    struct nearest nearest = { name };
    for (const struct filter_alias *alias = FILTER_ALIASES; alias->name; alias++) {
        nearest_offer(&nearest, span_of(alias->name));
        if (span_is(nearest.wanted, alias->name)) {
            name = span_of(alias->condition);
            *preferred = alias->parameter;
        }
    }
    ITEMS_FOREACH (condition, catalogue) {
        if (span_is(name, member_text(condition, "id")))
            return condition;
        nearest_offer(&nearest, span_of(member_text(condition, "id")));
    }
    if (span_equal(name, nearest.wanted))
        nearest_error(&nearest, "filter", &WRONG_USAGE, err);
    else
        error_describe(err, &BAD_VALUE, "this job does not offer the condition %.*s", SPAN_ARGS(name));
    return NULL;
}

static bool wrong_parameter(const json_t *condition, const char *complaint, struct span part,
                            struct error *err)
{
    error_describe(err, &WRONG_USAGE, "%s %s%.*s; it takes", member_text(condition, "id"), complaint,
                   SPAN_ARGS(part));
    MEMBER_FOREACH (parameter, condition, "parameters")
        error_describe(err, &WRONG_USAGE, "%s%s %s", err->message, parameter_at ? "," : "",
                       member_text(parameter, "name"));
    if (!json_array_size(json_object_get(condition, "parameters")))
        error_describe(err, &WRONG_USAGE, "%s none", err->message);
    return false;
}

/* By its name, or by a part that no other has. */
static const json_t *find_parameter(const json_t *condition, struct span part)
{
    const json_t *found = NULL;
    size_t count = 0;
    MEMBER_FOREACH (parameter, condition, "parameters") {
        if (span_is(part, member_text(parameter, "name")))
            return parameter;
        if (span_find(span_of(member_text(parameter, "name")), part)) {
            found = parameter;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static bool add_value(json_t *params, const json_t *parameter, struct span text, struct error *err)
{
    double value;
    if (!span_to_double(text, &value) || !isfinite(value))
        return error_set(err, &WRONG_USAGE, "%s takes a finite number, not '%.*s'",
                         member_text(parameter, "name"), SPAN_ARGS(text));
    return json_array_append_new(
               params, json_pack("{ss,sf}", "name", member_text(parameter, "name"), "value", value)) == 0;
}

/* `rest` is what follows the name: nothing, =VALUE, or :NAME=VALUE,... */
static bool parse_parameters(json_t *params, struct span rest, const json_t *condition, const char *preferred,
                             struct error *err)
{
    const json_t *chief = preferred ? find_parameter(condition, span_of(preferred))
                                    : json_array_get(json_object_get(condition, "parameters"), 0);
    if (span_skip(&rest, SPAN("=")))
        return (chief && !member_is(chief, "role", "range_end"))
                   ? add_value(params, chief, rest, err)
                   : wrong_parameter(condition, "has no single value", SPAN(""), err);
    if (!span_skip(&rest, SPAN(":"))) {
        if (chief && !member_exists(chief, "default"))
            return wrong_parameter(condition, "needs a value, as in FILTER=VALUE or FILTER:NAME=VALUE",
                                   SPAN(""), err);
        if (chief)
            json_array_append_new(params, json_pack("{ss,sf}", "name", member_text(chief, "name"), "value",
                                                    member_number(chief, "default")));
        return true;
    }
    while (rest.ptr) {
        struct span value = span_cut(&rest, ','), name = span_cut(&value, '=');
        const json_t *parameter = find_parameter(condition, name);
        if (!parameter)
            return wrong_parameter(condition, "has no one parameter ", name, err);
        if (!add_value(params, parameter, value, err))
            return false;
    }
    return true;
}

json_t *filter_parse(const char *text, const json_t *catalogue, struct error *err)
{
    struct span rest = span_of(text), name = span_take(&rest, strcspn(text, ":="));
    const char *preferred = NULL;
    const json_t *condition = find_condition(name, catalogue, &preferred, err);
    if (!condition)
        return NULL;
    json_t *params = json_array(),
           *parsed = json_pack("{ss,so}", "id", member_text(condition, "id"), "params", params);
    if (parse_parameters(params, rest, condition, preferred, err))
        return parsed;
    json_decref(parsed);
    return NULL;
}

/* One watchpoint in one graph of one rank. */
struct cover {
    struct call *call;
    long long id, rank;
    const char *graph;
    const char *category; /* of the nodes that its condition is for */
    size_t selected;
};

static bool update(const struct cover *cover, const json_t *names, bool watched)
{
    for (size_t from = 0; from < json_array_size(names); from += NAMES_PER_REQUEST) {
        json_t *some = json_array();
        for (size_t i = from; i < MIN(from + NAMES_PER_REQUEST, json_array_size(names)); i++)
            json_array_append(some, json_array_get(names, i));
        json_t *body = json_pack("{sI,ss,sb,so}", "rank", (json_int_t)cover->rank, "graph", cover->graph,
                                 "watched", watched, "nodes", some);
        struct call *call = cover->call;
        if (!call_keep(call, api_post(call->remote->api, body, &call->err,
                                      "/api/v1/sessions/%s/watchpoints/%lld/nodes", remote_id(call->remote),
                                      cover->id)))
            return false;
    }
    return true;
}

static struct buffer cover_target(const struct cover *cover, const char *route)
{
    struct buffer target = { 0 };
    endpoint_format(&target, "/api/v1/sessions/%s/%s?rank=%lld&graph=%s&limit=%d",
                    remote_id(cover->call->remote), route, cover->rank, cover->graph, ALL_ROWS);
    return target;
}

static bool clear(const struct cover *cover)
{
    struct buffer target = cover_target(cover, "scope");
    json_t *top = call_get_target(cover->call, &target);
    return top && update(cover, json_object_get(json_object_get(top, "children"), "name"), false);
}

static bool update_matching(struct cover *cover, const struct selection *tests, const char *scope,
                            bool watched)
{
    struct buffer target = cover_target(cover, "nodes");
    endpoint_format(
        &target,
        "&brief=true&category=%s&scope=%s&name_regex=%s&type_regex=%s&dtype_regex=%s&exclude_regex=%s",
        cover->category, scope, tests->name_regex, tests->type_regex, tests->dtype_regex,
        tests->exclude_regex);
    json_t *reply = api_get_target(cover->call->remote->api, &target, &cover->call->err),
           *names = json_array();
    MEMBER_FOREACH (node, reply, "nodes")
        json_array_append(names, json_object_get(node, "name"));
    cover->selected += json_array_size(names);
    bool updated = reply && update(cover, names, watched);
    json_decref(names);
    json_decref(reply);
    return updated;
}

static bool narrow_graph(struct cover *cover, const struct selection *selection)
{
    if (!selection->node_count && !selection->name_regex && !selection->type_regex &&
        !selection->dtype_regex) {
        cover->selected++;
        return update_matching(cover, &(struct selection){ .name_regex = selection->exclude_regex }, NULL,
                               false);
    }
    if (!clear(cover))
        return false;
    if (!selection->node_count)
        return update_matching(cover, selection, NULL, true);
    for (size_t i = 0; i < selection->node_count;
         i++) /* each is in some graph, but need not be in this one */
        if (!update_matching(cover, selection, selection->nodes[i], true) &&
            strcmp(cover->call->remote->api->code, "NO_SUCH_NODE") != 0)
            return false;
    return true;
}

static bool narrow(struct call *call, long long id, struct span condition, const struct selection *selection)
{
    struct span category = span_cut(&condition, '_');
    struct cover cover = { call, id };
    cover.category = span_is(category, "operator") ? "tensor" : arena_copy(&call->arena, category).ptr;
    MEMBER_FOREACH (rank, call->remote->session, "ranks") {
        cover.rank = member_int(rank, "rank");
        MEMBER_FOREACH (graph, rank, "graph_names") {
            cover.graph = member_as_text(graph);
            if (!narrow_graph(&cover, selection))
                return false;
        }
    }
    return cover.selected || error_set(&call->err, &BAD_VALUE,
                                       "no %s is selected, so nothing would be watched", cover.category);
}

bool filter_watch(struct call *call, const char *filter, const struct selection *selection, long long *id)
{
    json_t *catalogue = filter_catalogue(call), *reply;
    json_t *condition = catalogue ? call_keep(call, filter_parse(filter, catalogue, &call->err)) : NULL;
    if (!condition)
        return false;
    for (size_t i = 0; i < selection->node_count; i++)
        if (!call_get(call, "node", "&node=%s&limit=1", selection->nodes[i]))
            return false;
    if (!remote_post(call->remote, "watchpoints", json_pack("{sO}", "condition", condition), &reply,
                     &call->err))
        return false;
    *id = member_int(call_keep(call, reply), "id");
    bool selects = selection->node_count || selection->name_regex || selection->type_regex ||
                   selection->dtype_regex || selection->exclude_regex;
    if (!selects || narrow(call, *id, span_of(member_text(condition, "id")), selection))
        return true;
    filter_discard(call, *id);
    return false;
}

bool filter_unwatch(struct remote *remote, long long id, struct error *err)
{
    json_t *reply =
        id ? api_delete(remote->api, err, "/api/v1/sessions/%s/watchpoints/%lld", remote_id(remote), id)
           : api_delete(remote->api, err, "/api/v1/sessions/%s/watchpoints", remote_id(remote));
    json_decref(reply);
    return reply != NULL;
}

void filter_discard(struct call *call, long long id)
{
    struct error err;
    bool is_gone = !remote_is_active(call->remote->session) && !member_exists(call->remote->session, "name");
    if (!is_gone && !filter_unwatch(call->remote, id, &err))
        text_styled(&call->out, STYLE_NOTABLE, "Watchpoint %lld is still set; `unwatch %lld` removes it.\n",
                    id, id);
}
