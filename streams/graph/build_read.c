/* The file becomes sources, and each input names one of them. */
#include "base/emit.h"
#include "proto/graph_text.h"
#include "proto/graph_value.h"
#include "streams/graph/build.h"

static const char *const ACTIVATIONS[] = {
    "elu",   "fastgelu", "gelu",  "hsigmoid", "hswish",  "leakyrelu", "logsigmoid", "logsoftmax",
    "prelu", "relu",     "relu6", "reluv2",   "sigmoid", "softmax",   "tanh",
};

/* A summary operator's full name is its tag and one of these. */
static const char *const SUMMARY_ENDINGS[] = {
    "[:image]",     "[:scalar]", "[:graph]",          "[:optimized_graph]",
    "[:histogram]", "[:tensor]", "[:loss_landscape]",
};

enum { CACHE_LINE = 64 };
enum { SCALAR_CONSTANT }; /* the first output type */

/* Takes the file's next field. False unless it is a source. */
static bool take_source(struct graph_builder *builder, enum node_kind *kind, struct span *message)
{
    struct span here = builder->reader.rest;
    struct wire_field field;
    if (!wire_next(&builder->reader, &field))
        return build_refuse_damage(builder, here);
    struct span ahead = builder->reader.rest;
    span_take(&ahead, 4 * KIB);
    for (size_t at = 0; at < MIN(MIN(field.bytes.len, ahead.len), KIB); at += CACHE_LINE)
        __builtin_prefetch(ahead.ptr + at);
    if (field.type != WIRE_BYTES)
        return false;
    if (field.number == GRAPH_NAME)
        builder->graph->name = field.bytes;
    if (field.number == GRAPH_ROOT_NAME && builder->options.dialect == DIALECT_DEBUGGER)
        builder->graph->root_name = field.bytes;
    *message = field.bytes;
    *kind = field.number == GRAPH_NODE        ? NODE_OPERATOR
            : field.number == GRAPH_PARAMETER ? NODE_PARAMETER
                                              : NODE_CONSTANT;
    return field.bytes.len && (*kind != NODE_CONSTANT || field.number == GRAPH_CONSTANT);
}

static void begin_counting(struct graph_builder *builder)
{
    builder->reader = (struct wire_reader){ .rest = builder->graph->proto };
}

static void count_source(struct graph_builder *builder, size_t unused)
{
    enum node_kind kind;
    struct span message;
    (void)unused;
    if (!take_source(builder, &kind, &message))
        return;
    builder->source_counts[kind]++;
    build_spend(builder, sizeof(struct source) + sizeof(struct draft));
    build_check_count(builder, ++builder->drafts.count);
}

static void begin_reading(struct graph_builder *builder)
{
    static const char *const kinds[] = { "", "Parameter", "Const", "name_scope", "aggregation_scope" };
    struct graph *graph = builder->graph;
    size_t count = builder->drafts.count;
    if (graph->name.len > GRAPH_MAX_NAME)
        error_set(&builder->error, &OVER_LIMIT, "the graph's name is over %d bytes long", GRAPH_MAX_NAME);
    builder->reader = (struct wire_reader){ .rest = graph->proto };
    builder->next_source[NODE_PARAMETER] = builder->source_counts[NODE_OPERATOR];
    builder->next_source[NODE_CONSTANT] = count - builder->source_counts[NODE_CONSTANT];
    VECTOR_RESERVE(&builder->drafts, count);
    VECTOR_RESERVE(&graph->sources, count);
    graph->sources.count = count;
    build_open_index(&builder->by_id, 2 * count);
    index_open(&builder->by_op_type, count / 8);
    index_open(&builder->by_output_type, count / 8);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        VECTOR_PUSH(&graph->op_types, (struct op_type){ .name = span_of(kinds[i]) });
    VECTOR_PUSH(&graph->output_types,
                (struct output_type){ .shapes = SPAN("[[]]"), .text = SPAN(""), .slots.count = 1 });
}

static uint32_t intern_op_type(struct graph_builder *builder, struct span name)
{
    struct graph *graph = builder->graph;
    uint32_t hash = map_hash(name);
    INDEX_FOREACH (id, &builder->by_op_type, hash)
        if (span_equal(graph->op_types.items[id].name, name))
            return id;
    struct op_type type = { .name = name.ptr ? name : SPAN("") };
    for (size_t i = 0; i < COUNT_OF(ACTIVATIONS); i++)
        type.is_activation |= span_equal_nocase(name, span_of(ACTIVATIONS[i]));
    graph->is_ours |= graph->dialect == DIALECT_DEBUGGER && span_is(name, "Gradient");
    index_add(&builder->by_op_type, (uint32_t)graph->op_types.count, hash);
    return (uint32_t)VECTOR_PUSH(&graph->op_types, type);
}

static struct span keep_text(struct graph_builder *builder)
{
    build_spend(builder, builder->text.len);
    builder->effort -= 10 * (ptrdiff_t)builder->text.len;
    struct span text = arena_copy(&builder->graph->texts, buffer_span(&builder->text));
    builder->text.len = 0;
    return text;
}

static void add_shape(struct graph_builder *builder, struct output_type *type, const struct shape *shape)
{
    emit_array(&builder->text, NULL);
    for (size_t i = 0; i < shape->rank; i++) {
        emit_int(&builder->text, NULL, shape->dims[i]);
        type->is_dynamic |= shape->dims[i] == -1 || shape->dims[i] == -2;
    }
    emit_array_end(&builder->text);
    builder->any_dynamic |= type->is_dynamic;
}

static uint32_t intern_output_type(struct graph_builder *builder, struct span message)
{
    struct graph *graph = builder->graph;
    uint32_t hash = map_hash(message);
    INDEX_FOREACH (id, &builder->by_output_type, hash)
        if (span_equal(graph->output_types.items[id].message, message))
            return id;

    struct output_type type = { .message = message, .slots.first = (uint32_t)graph->slot_types.count };
    if (!graph_type_describe(message, &builder->text, &graph->slot_types))
        build_refuse_damage(builder, message);
    type.text = keep_text(builder);
    type.slots.count = (uint32_t)graph->slot_types.count - type.slots.first;
    emit_array(&builder->text, NULL);
    for (size_t i = type.slots.first; i < graph->slot_types.count; i++) {
        struct graph_slot slot;
        graph_slot_read(graph->slot_types.items[i], &slot);
        add_shape(builder, &type, &slot.shape);
    }
    emit_array_end(&builder->text);
    type.shapes = keep_text(builder);
    index_add(&builder->by_output_type, (uint32_t)graph->output_types.count, hash);
    return (uint32_t)VECTOR_PUSH(&graph->output_types, type);
}

static uint32_t add_constant_type(struct graph_builder *builder, struct span value)
{
    struct output_type type = builder->graph->output_types.items[SCALAR_CONSTANT];
    struct graph_slot slot;
    graph_value_type(value, builder->options.dialect, &slot);
    if (!slot.shape.rank)
        return SCALAR_CONSTANT;
    emit_array(&builder->text, NULL);
    add_shape(builder, &type, &slot.shape);
    emit_array_end(&builder->text);
    type.shapes = keep_text(builder);
    return (uint32_t)VECTOR_PUSH(&builder->graph->output_types, type);
}

static struct span after_last_op(struct span text)
{
    for (size_t end = text.len; end >= 2; end--)
        if (text.ptr[end - 1] == 'p' && text.ptr[end - 2] == 'o')
            return (struct span){ text.ptr + end, text.len - end };
    return text;
}

bool graph_builder_is_summary(struct span full_name)
{
    if (!full_name.len || full_name.ptr[full_name.len - 1] != ']')
        return false;
    for (size_t i = 0; i < COUNT_OF(SUMMARY_ENDINGS); i++)
        if (span_ends_with_nocase(full_name, span_of(SUMMARY_ENDINGS[i])))
            return true;
    return false;
}

static void name_operator(struct graph_builder *builder, struct draft *draft, const struct graph_leaf *leaf)
{
    bool summary = !build_is_imported(builder) && graph_builder_is_summary(leaf->full_name);
    draft->id = after_last_op(build_last_segment(leaf->name));
    draft->name = leaf->full_name;
    if (draft->name.len && !summary)
        return;
    buffer_add(&builder->text, leaf->op_type);
    buffer_add(&builder->text, SPAN("-op"));
    buffer_add(&builder->text, summary ? leaf->name : draft->id);
    draft->name = build_name(builder, leaf->scope, buffer_span(&builder->text));
    builder->text.len = 0;
}

static bool is_training_machinery(const struct graph_leaf *leaf)
{
    return span_starts_with(leaf->full_name, SPAN("Gradients")) ||
           span_find(leaf->full_name, SPAN("optimizer")) || span_find(leaf->instance_name, SPAN("opt"));
}

static bool read_message(struct graph_builder *builder, enum node_kind kind, struct span message,
                         struct graph_leaf *leaf)
{
    enum graph_dialect dialect = builder->options.dialect;
    if (kind == NODE_OPERATOR)
        return graph_operator_read(message, dialect, leaf, &builder->input_names);
    if (kind == NODE_PARAMETER)
        return graph_parameter_read(message, leaf);
    return graph_constant_read(message, leaf) && graph_text_check(leaf->value, dialect);
}

static struct range range_of(const struct graph *graph, struct span bytes)
{
    return (struct range){ bytes.len ? (uint32_t)(bytes.ptr - graph->proto.ptr) : 0, (uint32_t)bytes.len };
}

/* Ids tend to be numbers in a row. Those that differ in the last byte alone are neighbours in the index. */
static uint32_t hash_id(struct span id)
{
    return id.len ? map_hash((struct span){ id.ptr, id.len - 1 }) + (unsigned char)id.ptr[id.len - 1] : 0;
}

static void read_source(struct graph_builder *builder, size_t unused)
{
    struct graph *graph = builder->graph;
    enum node_kind kind;
    struct span message;
    struct graph_leaf leaf;
    (void)unused;
    if (!take_source(builder, &kind, &message))
        return;
    size_t id = builder->next_source[kind]++, first_input = builder->input_names.count;
    bool ok = read_message(builder, kind, message, &leaf) || build_refuse_damage(builder, message);
    size_t inputs = builder->input_names.count - first_input;
    builder->effort -= (ptrdiff_t)MIN(message.len, 64 * KIB);
    if (!ok || !build_check_sizes(builder, &leaf, inputs))
        return;

    struct draft *draft = &builder->drafts.items[id];
    *draft = (struct draft){
        .id = leaf.name,
        .name = leaf.name,
        .scope = leaf.scope,
        .inputs = { (uint32_t)first_input, (uint32_t)inputs },
        .dropped = !leaf.name.len ||
                   (builder->options.optimised && kind == NODE_OPERATOR && is_training_machinery(&leaf)),
        .marked_dynamic = leaf.marked_dynamic,
    };
    if (draft->dropped)
        return;
    graph->sources.items[id] = (struct source){
        .message = range_of(graph, message),
        .full_name = range_of(graph, leaf.full_name),
        .stack = range_of(graph, span_trim(leaf.source_address)),
        .op_type = kind == NODE_OPERATOR ? intern_op_type(builder, leaf.op_type) : kind,
        .output_type = kind == NODE_CONSTANT ? add_constant_type(builder, leaf.value)
                                             : intern_output_type(builder, leaf.type),
    };
    if (kind == NODE_OPERATOR)
        name_operator(builder, draft, &leaf);
    draft->id_hash = hash_id(draft->id);
    draft->name_hash = map_hash(draft->name);
    draft->scope_hash = map_hash(draft->scope);
    build_check_name(builder, draft->name);
}

static size_t count_sources(const struct graph_builder *builder)
{
    return builder->drafts.count;
}

/* In the order of the sources, so that of two with one id the later wins, and a constant wins over all. */
static void index_source(struct graph_builder *builder, size_t source)
{
    const struct draft *draft = &builder->drafts.items[source];
    index_prefetch(&builder->by_id, build_draft_ahead(builder, source)->id_hash);
    if (!draft->dropped)
        index_add(&builder->by_id, (uint32_t)source, draft->id_hash);
}

static uint32_t find_source(const struct graph_builder *builder, struct span id)
{
    if (memchr(id.ptr, '/', id.len))
        id = after_last_op(id);
    uint32_t hash = hash_id(id);
    INDEX_FOREACH (source, &builder->by_id, hash)
        if (span_equal(builder->drafts.items[source].id, id))
            return source;
    return NO_SOURCE;
}

static void resolve_inputs(struct graph_builder *builder, size_t source)
{
    struct draft *draft = &builder->drafts.items[source];
    size_t first = builder->inputs.count;
    const struct draft *ahead = build_draft_ahead(builder, source);
    __builtin_prefetch(ahead->id.ptr);
    if (ahead->inputs.count)
        __builtin_prefetch(builder->input_names.items[ahead->inputs.first].name);
    for (size_t i = 0; i < draft->inputs.count && !draft->dropped; i++) {
        struct graph_input input = builder->input_names.items[draft->inputs.first + i];
        uint32_t producer = find_source(builder, (struct span){ input.name, input.name_len });
        if (producer != NO_SOURCE)
            VECTOR_PUSH(&builder->inputs, (struct draft_input){ producer, input.is_control });
        builder->effort -= 100;
    }
    draft->inputs = (struct range){ (uint32_t)first, (uint32_t)(builder->inputs.count - first) };
}

static void end_reading(struct graph_builder *builder)
{
    VECTOR_FREE(&builder->input_names);
    index_free(&builder->by_id);
}

static const struct pass PASSES[] = {
    { build_field_count, count_source, 60, begin_counting },
    { build_field_count, read_source, 300, begin_reading },
    { count_sources, index_source, 80 },
    { build_operator_count, resolve_inputs, 20 },
    { .begin = end_reading },
};

const struct stage READ_STAGE = { PASSES, COUNT_OF(PASSES) };
