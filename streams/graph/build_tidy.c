/* Decides which imported nodes are shown, and under what names.
 *
 * PyTorch logs a node for each value of its trace, so most are the arguments of a call. Those become text in
 * the node that takes them. A trace defines a value before its use, so one pass in order finds them all. */
#include "streams/graph/build.h"

enum { LONGEST_LITERAL = 80 }; /* a longer constant or list stays a node */

static const struct {
    const char *op;
    enum trace_role role;
} ROLES[] = {
    { "prim::Constant", ROLE_CONSTANT }, { "prim::ListConstruct", ROLE_LIST },
    { "prim::GetAttr", ROLE_MEMBER },    { "prim::NumToTensor", ROLE_CAST },
    { "aten::Int", ROLE_CAST },
};

static enum trace_role role_of(struct span op)
{
    for (size_t i = 0; i < COUNT_OF(ROLES); i++)
        if (span_is(op, ROLES[i].op))
            return ROLES[i].role;
    return span_find(op, SPAN("::")) ? ROLE_CALL : ROLE_NONE;
}

/* PyTorch puts a node's attributes in one string, as in `{ value : 3}`. This gives the one value, which is
 * empty for `{}`. Its `ptr` is NULL if there is no such string, or it is too long. */
static struct span traced_value(const struct imported *node)
{
    struct wire_reader reader = { .rest = node->message };
    struct span text = { 0 };
    for (struct graph_attribute attribute; tf_node_next_attribute(&reader, &attribute);)
        if (span_is(attribute.name, TRACE_ATTRIBUTE))
            text = tf_attribute_string(attribute.value);
    if (text.len > LONGEST_LITERAL || !span_ends_with(text, SPAN("}")) || !span_skip(&text, SPAN("{")))
        return (struct span){ 0 };
    text.len--;
    span_cut(&text, ':');
    return text.ptr ? span_trim(text) : SPAN("");
}

static struct span keep_text(struct graph_builder *builder)
{
    build_spend(builder, builder->text.len);
    builder->effort -= 2 * (ptrdiff_t)builder->text.len;
    return arena_copy(&builder->import.texts, buffer_span(&builder->text));
}

static struct span literal_of_list(struct graph_builder *builder, const struct imported *list)
{
    buffer_set(&builder->text, SPAN("["));
    for (size_t i = 0; i < list->inputs.count; i++) {
        const struct imported *element = import_producer(&builder->import, list, i);
        if (!element || !element->literal.ptr || builder->text.len + element->literal.len > LONGEST_LITERAL)
            return (struct span){ 0 };
        buffer_add(&builder->text, i ? SPAN(", ") : SPAN(""));
        buffer_add(&builder->text, element->literal);
    }
    buffer_add_byte(&builder->text, ']');
    return keep_text(builder);
}

static void fold_argument(struct graph_builder *builder, size_t id)
{
    struct import *import = &builder->import;
    struct imported *node = &import->nodes.items[id];
    node->role = role_of(node->op);
    builder->effort -= (ptrdiff_t)(node->op.len + MIN(node->message.len, 64 * KIB));
    if (node->role == ROLE_CONSTANT && !node->inputs.count) {
        struct span value = traced_value(node);
        node->literal = value.ptr && !value.len ? SPAN("None") : value;
    } else if (node->role == ROLE_LIST) {
        node->literal = literal_of_list(builder, node);
    } else if (node->role == ROLE_CAST && node->inputs.count == 1) {
        uint32_t input = import->producers.items[node->inputs.first];
        if (input < id)
            node->stands_for = import->nodes.items[input].stands_for;
    }
    node->is_hidden = node->literal.ptr || node->stands_for != id;
}

static void note_user(struct graph_builder *builder, size_t id)
{
    const struct imported *user = &builder->import.nodes.items[id];
    for (size_t i = 0; i < user->inputs.count && !user->is_hidden; i++) {
        struct imported *producer = import_producer(&builder->import, user, i);
        if (producer && user->role == ROLE_MEMBER)
            producer->has_members = true;
        else if (producer)
            producer->first_user = MIN(producer->first_user, (uint32_t)id);
        builder->effort -= 50;
    }
}

/* Empty segments would make scopes without a name. */
static void add_segments(struct buffer *out, struct span path)
{
    while (path.ptr) {
        struct span segment = span_cut(&path, '/');
        if (segment.len && out->len)
            buffer_add_byte(out, '/');
        buffer_add(out, segment);
    }
}

/* A traced value is called `17` or `input.3`, so it is told what makes it: `17 (linear)`, `3 (bias)`. */
static void add_maker(struct buffer *out, const struct imported *node)
{
    struct span library, maker;
    span_split_last(node->op, ':', &library, &maker);
    if (node->role == ROLE_MEMBER)
        maker = traced_value(node);
    bool says_so =
        node->role == ROLE_MEMBER && span_starts_with(build_last_segment(node->logged_name), maker);
    if (node->role != ROLE_NONE && maker.len && !says_so)
        buffer_format(out, " (%.*s)", SPAN_ARGS(build_last_segment(maker)));
}

static bool is_taken(struct graph_builder *builder, struct span name)
{
    uint32_t hash = map_hash(name);
    builder->effort -= (ptrdiff_t)name.len;
    INDEX_FOREACH (id, &builder->import.by_name, hash)
        if (span_equal(builder->import.nodes.items[id].name, name))
            return true;
    return false;
}

static void begin_naming(struct graph_builder *builder)
{
    index_open(&builder->import.by_name, builder->import.nodes.count);
}

static void name_node(struct graph_builder *builder, size_t id)
{
    struct import *import = &builder->import;
    struct imported *node = &import->nodes.items[id];
    struct buffer *name = &builder->text;
    bool is_used = node->first_user != NO_SOURCE;
    node->is_hidden |= node->has_members && !is_used; /* a module, which its scope already shows */
    if (node->is_hidden)
        return;
    /* A weight is logged in a scope of its own, often far from the call that takes it. */
    const struct imported *host =
        node->role == ROLE_MEMBER && is_used ? &import->nodes.items[node->first_user] : node;
    name->len = 0;
    add_segments(name, build_scope_of(host->logged_name));
    add_segments(name, build_last_segment(node->logged_name));
    if (!name->len)
        buffer_add(name, SPAN("(unnamed)"));
    add_maker(name, node);
    while (is_taken(builder, buffer_span(name)))
        buffer_format(name, " #%zu", id);
    builder->effort -= (ptrdiff_t)MIN(node->message.len, 64 * KIB);
    node->name = keep_text(builder);
    index_add(&import->by_name, (uint32_t)id, map_hash(node->name));
}

static const struct pass PASSES[] = {
    { build_imported_count, fold_argument, 150 },
    { build_imported_count, note_user, 30 },
    { build_imported_count, name_node, 400, begin_naming },
};

const struct stage TIDY_STAGE = { PASSES, COUNT_OF(PASSES), build_is_imported };
