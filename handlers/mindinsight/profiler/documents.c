/* Routes that send a JSON file back, with at most a small edit. */

#include "handlers/mindinsight/profiler/reply.h"

enum { BYTES_PER_STEP = 64 * 1024 };

bool document_emit(struct turn *turn, const char *key, const struct json_node *node, const char *if_absent)
{
    if (!node) {
        emit_raw(turn->out, key, span_of(if_absent));
    } else if (node->len <= BYTES_PER_STEP || (node->is_irregular && !json_index_first(node))) {
        json_index_emit(turn->out, key, node);
    } else if (!node->is_irregular) {
        emit_prefix(turn->out, key);
        TURN_WHILE (turn, step, step * BYTES_PER_STEP < node->len, return false)
            buffer_add(turn->out, (struct span){ node->text + step * BYTES_PER_STEP,
                                                 MIN(BYTES_PER_STEP, node->len - step * BYTES_PER_STEP) });
    } else {
        emit_raw(turn->out, key, (struct span){ node->text, 1 });
        if (!document_emit_members(turn, node, NULL))
            return false;
        buffer_add_byte(turn->out, node->text[node->len - 1]);
    }
    return true;
}

bool document_emit_members(struct turn *turn, const struct json_node *object, const char *unwanted)
{
    TURN_EACH (turn, member, object, return false) {
        if (unwanted && (!json_index_is_object(object) || json_index_is(member - 1, unwanted)))
            continue;
        if (json_index_is_object(object))
            json_index_emit_key(turn->out, member);
        if (!document_emit(turn, NULL, member, "null"))
            return false;
    }
    return true;
}

#define MINDINSIGHT_RELEASE "2.3" /* the one that we stand in for */

bool reply_devices(struct profile_request *self)
{
    const struct names *devices = profile_device_list(&self->profile);
    if (!devices)
        return false;
    struct span *mode = TURN_STATE(self->turn, struct span);
    emit_array(self->out, "device_list");
    TURN_FOR (self->turn, i, devices->list.count, return false) {
        struct span device = devices->list.items[i];
        if (!mode->len) {
            const struct parsed_file *info = profile_load(&self->profile, &INFO_FILE, device, NULL);
            if (!info)
                return false;
            const struct json_node *named = json_index_get(info->root, "context_mode");
            *mode = json_index_text(json_index_is_string(named) ? named : NULL, self->turn->arena);
        }
        emit_span(self->out, NULL, device);
    }
    emit_array_end(self->out);
    emit_span(self->out, "profiler_mode", *mode);
    return true;
}

bool reply_profile_info(struct profile_request *self)
{
    const struct names *devices = profile_device_list(&self->profile);
    if (!devices || !devices->list.count)
        return devices != NULL;
    const struct parsed_file *info = profile_load(&self->profile, &INFO_FILE, devices->list.items[0], NULL);
    if (!info)
        return false;
    const struct json_node *version = json_index_get(info->root, "ms_version");
    if (json_index_is_string(version) && json_index_word(version).len) {
        emit_bool(self->out, "state",
                  json_index_is(version, MINDINSIGHT_RELEASE) ||
                      span_starts_with(json_index_word(version), SPAN(MINDINSIGHT_RELEASE ".")));
        json_index_emit(self->out, "ms", version);
        emit_string(self->out, "mi", MINDINSIGHT_RELEASE ".0");
    }
    return true;
}

static const struct parsed_file *load_by_type(struct profile_request *self, const struct file_kind *of_ascend,
                                              const struct file_kind *of_gpu)
{
    bool is_gpu;
    if (!naming_device_type(self, request_query(self->req, "device_type"), &is_gpu))
        return NULL;
    return profile_request_load(self, is_gpu ? of_gpu : of_ascend, NULL);
}

bool reply_timeline(struct profile_request *self)
{
    int64_t depth = 0;
    const struct parsed_file *file;
    if (!naming_int(self, "scope_name_num", &depth) ||
        !(file = load_by_type(self, &ASCEND_TIMELINE_FILE, &GPU_TIMELINE_FILE)))
        return false;
    emit_array(self->out, NULL);
    TURN_EACH (self->turn, event, file->root, return false) {
        bool is_scope = json_index_is(json_index_get(event, "tid"), "100001") &&
                        !json_index_is(json_index_get(event, "ph"), "M");
        if ((!is_scope || json_index_number(json_index_get(event, "scope_level")) < (double)depth) &&
            !document_emit(self->turn, NULL, event, "null"))
            return false;
    }
    emit_array_end(self->out);
    return true;
}

bool reply_timeline_summary(struct profile_request *self)
{
    const struct parsed_file *file =
        load_by_type(self, &ASCEND_TIMELINE_SUMMARY_FILE, &GPU_TIMELINE_SUMMARY_FILE);
    return file && document_emit_members(self->turn, file->root, "max_scope_name_num") &&
           document_emit(self->turn, "max_scope_name_num", json_index_get(file->root, "max_scope_name_num"),
                         "0");
}

static bool send_back(struct profile_request *self, const struct file_kind *kind)
{
    const struct parsed_file *file = profile_request_load(self, kind, NULL);
    return file && document_emit(self->turn, NULL, file->root, "{}");
}

bool reply_flops_summary(struct profile_request *self)
{
    return send_back(self, &FLOPS_SUMMARY_FILE);
}

bool reply_flops_scope(struct profile_request *self)
{
    return send_back(self, &FLOPS_SCOPE_FILE);
}

bool reply_is_heterogeneous(struct profile_request *self, bool *result)
{
    bool *found = TURN_STATE(self->turn, bool);
    TURN_FOR (self->turn, i, self->profile.files->list.count, return false)
        *found |= span_find(self->profile.files->list.items[i], SPAN("cpu_op_type_info_")) != NULL;
    *result = *found;
    return true;
}

/* MindSpore records memory on Ascend alone. A trace has it for any device. */
static bool check_memory_device(struct profile_request *self)
{
    bool is_gpu;
    return naming_device_type(self, request_query(self->req, "device_type"), &is_gpu) &&
           (!is_gpu || self->profile.traces ||
            profile_request_fail(self, &BAD_VALUE, "memory is recorded only for ascend"));
}

bool reply_memory_summary(struct profile_request *self)
{
    bool is_mixed;
    if (!check_memory_device(self) || !reply_is_heterogeneous(self, &is_mixed))
        return false;
    if (is_mixed)
        return profile_request_reply(self, HETEROGENEOUS_MEMBER);
    const struct parsed_file *file = profile_request_load(self, &MEMORY_SUMMARY_FILE, &PROFILE_NO_FILE);
    return file && document_emit(self->turn, "summary", file->root, "{}");
}

bool reply_memory_graphs(struct turn *turn, const char *key, const struct parsed_file *details)
{
    if (!json_index_is_object(details->root))
        return error_set(turn->err, &PROFILE_BAD_JSON, "%s, line 1: an object of graphs is expected",
                         details->name);
    emit_object(turn->out, key);
    TURN_EACH (turn, graph, details->root, return false) {
        json_index_emit_key(turn->out, graph);
        emit_object(turn->out, NULL);
        if (!document_emit_members(turn, graph, "breakdowns"))
            return false;
        emit_object_end(turn->out);
    }
    emit_object_end(turn->out);
    return true;
}

static const struct parsed_file *load_memory_details(struct profile_request *self)
{
    return check_memory_device(self) ? profile_request_load(self, &MEMORY_DETAILS_FILE, &PROFILE_NO_FILE)
                                     : NULL;
}

bool reply_memory_graphics(struct profile_request *self)
{
    const struct parsed_file *file = load_memory_details(self);
    return file && reply_memory_graphs(self->turn, NULL, file);
}

bool reply_memory_breakdowns(struct profile_request *self)
{
    int64_t node = 0;
    struct span id = request_query(self->req, "graph_id");
    const struct parsed_file *file = naming_int(self, "node_id", &node) ? load_memory_details(self) : NULL;
    if (!file)
        return false;
    const struct json_node **tensors = TURN_STATE(self->turn, const struct json_node *);
    TURN_EACH (self->turn, graph, file->root, return false)
        if (!*tensors && node >= 0 &&
            span_equal(json_index_word(json_index_get(graph, "graph_id")), id.ptr ? id : SPAN("0")))
            *tensors = json_index_at(json_index_get(graph, "breakdowns"), (size_t)node);
    if (!*tensors)
        return profile_request_fail(self, &BAD_VALUE, "%s has no such graph_id and node_id", file->name);
    return document_emit(self->turn, "breakdowns", *tensors, "[]");
}
