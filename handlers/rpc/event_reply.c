#include "handlers/rpc/event_reply.h"

#include "base/decimal.h"
#include "base/log.h"
#include "proto/wire_put.h"

/* The field numbers of proto/debugger.proto. */
enum { REPLY_STATUS = 1, REPLY_EXIT, REPLY_RUN, REPLY_SET, REPLY_VIEW, REPLY_VERSION_MATCHED };
enum { RUN_LEVEL = 1, RUN_STEPS, RUN_NODE_NAME, RUN_SKIPS = 100 };
enum { SET_NODES = 1, SET_CONDITION, SET_DELETE, SET_ID };
enum { WATCHED_NAME = 1, WATCHED_TYPE, WATCHED_GRAPH };
enum { CONDITION_KIND = 1, CONDITION_VALUE, CONDITION_PARAMETERS = 4 };
enum { PARAMETER_NAME = 1, PARAMETER_DISABLED, PARAMETER_VALUE };
enum { VIEW_TENSORS = 1, VIEW_LEVEL };
enum { TENSOR_NODE = 1, TENSOR_SLOT, TENSOR_ITER = 7, TENSOR_TRUNCATE };

enum { NODES_PER_TURN = 2048 };

#define DEFAULT_CLIENT_LIMIT (4 * MIB)

void event_reply_status(struct buffer *out, enum event_reply_status status)
{
    wire_put_varint(out, REPLY_STATUS, status);
}

void event_reply_version(struct buffer *out, bool is_matched)
{
    wire_put_varint(out, REPLY_VERSION_MATCHED, is_matched);
}

static bool write_run(struct buffer *out, struct command_writer *writer)
{
    static const char *const levels[] = {
        [RUN_STEP] = "step", [RUN_NODE] = "node", [RUN_RECHECK] = "recheck"
    };
    enum run_level level = writer->command->run.level;
    wire_put_bytes(out, RUN_LEVEL, span_of(levels[level]));
    if (level == RUN_STEP)
        wire_put_varint(out, RUN_STEPS, writer->command->sets_free ? (uint64_t)RUN_FOREVER : 1);
    else if (level == RUN_NODE)
        wire_put_bytes(out, RUN_NODE_NAME, SPAN(""));
    if (writer->command->run.skips)
        wire_put_varint(out, RUN_SKIPS, true);
    return true;
}

static void write_condition(struct buffer *out, const struct watch_spec *spec)
{
    size_t condition = wire_put_open(out, SET_CONDITION);
    double value, last_value = 0;
    wire_put_varint(out, CONDITION_KIND, spec->entry->kind);
    for (const struct catalogue_parameter *row = spec->entry->parameters; row->name; row++) {
        size_t parameter = wire_put_open(out, CONDITION_PARAMETERS);
        wire_put_bytes(out, PARAMETER_NAME, span_of(row->name));
        if (spec_value(spec, row, &value))
            wire_put_double(out, PARAMETER_VALUE, last_value = value);
        else
            wire_put_varint(out, PARAMETER_DISABLED, true);
        wire_put_close(out, parameter);
    }
    wire_put_float(out, CONDITION_VALUE, (float)last_value);
    wire_put_close(out, condition);
}

static bool write_set(struct buffer *out, struct command_writer *writer)
{
    const struct command *command = writer->command;
    for (size_t written = 0; writer->graph < command->graph_count; written++) {
        if (written == NODES_PER_TURN)
            return false;
        const struct leaf_set *leaves = command->leaves[writer->graph];
        node_id leaf = leaf_set_next(leaves, &writer->cursor);
        if (leaf == NO_NODE) {
            writer->graph++;
            writer->cursor = 0;
            continue;
        }
        size_t node = wire_put_open(out, SET_NODES);
        wire_put_bytes(out, WATCHED_NAME, node_full_name(leaves->graph, leaf));
        wire_put_bytes(out, WATCHED_TYPE, node_type(leaves->graph, leaf));
        wire_put_bytes(out, WATCHED_GRAPH, graph_name(leaves->graph));
        wire_put_close(out, node);
    }
    write_condition(out, command->spec);
    wire_put_varint(out, SET_ID, (uint64_t)command->spec->id);
    if (out->len > DEFAULT_CLIENT_LIMIT)
        log_warning(
            "watchpoint %d takes %zu MiB to send, and a job with gRPC's default limit of 4 will refuse it",
            (int)command->spec->id, out->len / MIB);
    return true;
}

static bool write_delete(struct buffer *out, struct command_writer *writer)
{
    wire_put_varint(out, SET_DELETE, true);
    wire_put_varint(out, SET_ID, (uint64_t)writer->command->spec->id);
    return true;
}

static bool write_view(struct buffer *out, struct command_writer *writer)
{
    const struct command *view = writer->command;
    for (size_t end = MIN(view->key_count, writer->cursor + NODES_PER_TURN); writer->cursor < end;
         writer->cursor++) {
        const struct tensor_key *key = &view->keys[writer->cursor];
        char slot[DECIMAL_MAX_LENGTH];
        size_t tensor = wire_put_open(out, VIEW_TENSORS);
        wire_put_bytes(out, TENSOR_NODE, node_full_name(key->ref.graph, key->ref.node));
        wire_put_bytes(out, TENSOR_SLOT, (struct span){ slot, decimal_from_uint(slot, key->slot) });
        if (key->is_previous)
            wire_put_bytes(out, TENSOR_ITER, SPAN("prev"));
        if (node_kind(key->ref.graph, key->ref.node) != NODE_OPERATOR)
            wire_put_varint(out, TENSOR_TRUNCATE, true);
        wire_put_close(out, tensor);
    }
    if (writer->cursor < view->key_count)
        return false;
    wire_put_varint(out, VIEW_LEVEL, view->level);
    return true;
}

enum outcome event_reply_command(struct buffer *out, struct command_writer *writer)
{
    static const struct {
        uint32_t field;
        bool (*write)(struct buffer *, struct command_writer *);
    } kinds[] = {
        [COMMAND_RUN] = { REPLY_RUN, write_run },
        [COMMAND_SET] = { REPLY_SET, write_set },
        [COMMAND_DELETE] = { REPLY_SET, write_delete },
        [COMMAND_VIEW] = { REPLY_VIEW, write_view },
    };
    enum command_kind kind = writer->command->kind;
    if (kind == COMMAND_EXIT) {
        wire_put_varint(out, REPLY_EXIT, true);
        return DONE;
    }
    if (!writer->opened_at)
        writer->opened_at = wire_put_open(out, kinds[kind].field);
    if (!kinds[kind].write(out, writer))
        return AGAIN;
    wire_put_close(out, writer->opened_at);
    return DONE;
}
