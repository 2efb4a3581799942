#include "handlers/api/graph/node.h"

#include "base/emit.h"
#include "proto/graph_text.h"
#include "proto/graph_value.h"

static void add_name(struct buffer *out, struct graph_ref ref, bool joint)
{
    if (joint && ref.graph) {
        emit_string_part(out, graph_name(ref.graph));
        if (ref.node != GRAPH_TOP)
            buffer_add_byte(out, '/');
    }
    if (ref.graph)
        emit_string_part(out, node_name(ref.graph, ref.node));
}

void node_emit_name(struct buffer *out, const char *key, struct graph_ref ref, bool joint)
{
    emit_string_begin(out, key);
    add_name(out, ref, joint);
    emit_string_end(out);
}

void node_emit_head(struct buffer *out, struct graph_ref ref, bool joint)
{
    emit_raw(out, NULL, SPAN("{\"name\":\""));
    add_name(out, ref, joint);
    emit_string_end(out);
    emit_span(out, "type", node_type(ref.graph, ref.node));
    emit_bool(out, "is_dynamic_shape_node", node_has_dynamic_shape(ref.graph, ref.node));
}

static void emit_edge_type(struct buffer *out, struct graph_edge edge)
{
    if (edge.is_control)
        emit_raw(out, "edge_type", SPAN("\"control\""));
    else
        emit_raw(out, "edge_type", SPAN("\"data\""));
}

void graph_json_edge_members(struct buffer *out, const struct graph *graph, struct graph_edge edge,
                             enum edge_side side)
{
    emit_raw(out, "shape", node_shapes_text(graph, edge.producer));
    emit_edge_type(out, edge);
    emit_bool(out, "independent_layout", edge.independent_layout && side == EDGE_INPUT);
    emit_span(out, "data_type", node_type_text(graph, edge.producer));
}

void node_emit_frame(struct buffer *out, const struct stack_frame *frame)
{
    emit_object(out, NULL);
    emit_span(out, "file_path", frame->path);
    emit_uint(out, "line_no", frame->line);
    emit_span(out, "code_line", frame->code);
    emit_bool(out, "has_substack", frame->has_substack);
    emit_object_end(out);
}

void graph_json_stack(struct buffer *out, const char *key, const struct graph *graph, node_id node)
{
    struct span stack = node_stack(graph, node);
    struct stack_frame frame;
    emit_array(out, key);
    while (stack_frame_next(&stack, &frame))
        node_emit_frame(out, &frame);
    emit_array_end(out);
}

static void emit_value_text(struct node_writer *writer, struct buffer *out, const struct graph *graph,
                            struct graph_attribute attribute)
{
    writer->text.len = 0;
    graph_text_print(&writer->text, attribute.value, graph_dialect(graph));
    emit_key(out, attribute.name);
    emit_span(out, NULL, buffer_span(&writer->text));
}

static void emit_parameter_attributes(struct buffer *out, struct graph_ref ref)
{
    struct span shapes = node_shapes_text(ref.graph, ref.node);
    emit_span(out, "type", node_type_text(ref.graph, ref.node));
    emit_string_begin(out, "shape");
    while (shapes.ptr) {
        buffer_add(out, span_cut(&shapes, ','));
        if (shapes.ptr)
            buffer_add(out, SPAN(", "));
    }
    emit_string_end(out);
}

static void emit_constant_attribute(struct node_writer *writer, struct buffer *out, struct graph_ref ref)
{
    struct graph_attribute attribute = { node_key(ref.graph, ref.node), node_value(ref.graph, ref.node) };
    struct graph_slot ignored;
    if (attribute.value.len <= GRAPH_MAX_SHOWN_VALUE) {
        emit_value_text(writer, out, ref.graph, attribute);
        return;
    }
    emit_key(out, attribute.name);
    emit_format(out, NULL, "dtype: %s",
                datatype_name(graph_value_type(attribute.value, graph_dialect(ref.graph), &ignored)));
}

static void write_head(struct node_writer *writer, struct buffer *out, struct graph_ref ref)
{
    enum node_kind kind = node_kind(ref.graph, ref.node);
    struct wire_reader message = { .rest = node_message(ref.graph, ref.node) };
    struct graph_attribute attribute;
    uint64_t output_i = 0;
    node_emit_head(out, ref, writer->joint);
    emit_object(out, "attr");
    if (kind == NODE_PARAMETER)
        emit_parameter_attributes(out, ref);
    if (kind == NODE_CONSTANT)
        emit_constant_attribute(writer, out, ref);
    while (kind == NODE_OPERATOR && graph_attribute_next(&message, &attribute, &output_i))
        if (attribute.value.len <= GRAPH_MAX_SHOWN_VALUE)
            emit_value_text(writer, out, ref.graph, attribute);
    emit_object_end(out);
    emit_uint(out, "output_i", output_i);
}

static void open_edge(const struct node_writer *writer, struct buffer *out, struct graph *graph, node_id key)
{
    emit_string_begin(out, NULL);
    add_name(out, (struct graph_ref){ graph, key }, writer->joint);
    buffer_add(out, SPAN("\":{"));
}

/* Proxy edges join a group of parameters to its users, or to the groups that those are in. */
static node_id proxy_of(const struct graph *graph, struct graph_edge edge, enum edge_side side)
{
    if (!edge.independent_layout)
        return NO_NODE;
    node_id peer = node_edge_peer(edge, side), parent = node_parent(graph, peer);
    return node_kind(graph, parent) == NODE_AGGREGATION_SCOPE ? parent : peer;
}

/* Edges with one proxy follow each other, and the one that is last in the table gives the type. A scope
 * holds its edges from the last, so a leaf's are read from their end. */
static void write_proxy(struct node_writer *writer, struct buffer *out, struct graph_ref ref,
                        enum edge_side side)
{
    size_t last = node_edge_count(ref.graph, ref.node, side) - 1;
    size_t index = node_is_scope(ref.graph, ref.node) ? writer->edge : last - writer->edge;
    struct graph_edge edge = node_edge(ref.graph, ref.node, side, index);
    node_id proxy = proxy_of(ref.graph, edge, side);
    if (proxy == NO_NODE || proxy == writer->last_proxy)
        return;
    writer->last_proxy = proxy;
    open_edge(writer, out, ref.graph, proxy);
    emit_edge_type(out, edge);
    emit_object_end(out);
}

static void write_edge(struct node_writer *writer, struct buffer *out, struct graph_ref ref,
                       enum edge_side side)
{
    struct graph_edge edge = node_edge(ref.graph, ref.node, side, writer->edge);
    if (writer->edge + LOOK_AHEAD < node_edge_count(ref.graph, ref.node, side))
        span_prefetch(
            node_name(ref.graph,
                      node_edge_peer(node_edge(ref.graph, ref.node, side, writer->edge + LOOK_AHEAD), side)));
    open_edge(writer, out, ref.graph, node_edge_peer(edge, side));
    graph_json_edge_members(out, ref.graph, edge, side);
    emit_object_end(out);
}

static bool write_edges(struct node_writer *writer, struct buffer *out, struct graph_ref ref)
{
    static const struct span openings[] = {
        [PART_INPUT] = { ",\"input\":{", 10 },
        [PART_OUTPUT] = { ",\"output\":{", 11 },
        [PART_PROXY_INPUT] = { ",\"proxy_input\":{", 16 },
        [PART_PROXY_OUTPUT] = { ",\"proxy_output\":{", 17 },
    };
    enum edge_side side =
        writer->part == PART_INPUT || writer->part == PART_PROXY_INPUT ? EDGE_INPUT : EDGE_OUTPUT;
    bool proxies = writer->part >= PART_PROXY_INPUT;
    size_t count = node_edge_count(ref.graph, ref.node, side);
    if (proxies && node_kind(ref.graph, ref.node) == NODE_NAME_SCOPE)
        count = 0;
    if (!writer->edge) {
        buffer_add(out, openings[writer->part]);
        writer->last_proxy = NO_NODE;
    }
    while (writer->edge < count) {
        size_t before = out->len;
        (proxies ? write_proxy : write_edge)(writer, out, ref, side);
        writer->edge++;
        writer->effort -= 20 + (ptrdiff_t)(out->len - before);
        if (writer->effort <= 0 && writer->edge < count)
            return false;
    }
    emit_object_end(out);
    writer->edge = 0;
    return true;
}

bool node_write(struct node_writer *writer, struct buffer *out, struct graph_ref ref)
{
    size_t before = out->len;
    if (writer->part == PART_HEAD) {
        write_head(writer, out, ref);
        emit_uint(out, "subnode_count", node_children(ref.graph, ref.node).count);
        emit_bool(out, "independent_layout", node_has_independent_layout(ref.graph, ref.node));
        graph_json_stack(out, "stack_info", ref.graph, ref.node);
        writer->effort -= 2 * (ptrdiff_t)(out->len - before);
        writer->part = PART_INPUT;
    }
    for (; writer->part < PART_END; writer->part++)
        if (!write_edges(writer, out, ref))
            return false;
    writer->part = PART_HEAD;
    return true;
}
