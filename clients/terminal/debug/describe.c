#include "clients/terminal/debug/describe.h"

#include "base/decimal.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/member.h"
#include "proto/datatype.h"

void describe_shape(struct buffer *out, const json_t *shape)
{
    text_add(out, "[");
    ITEMS_FOREACH (size, shape) {
        if (member_as_int(size) < 0)
            text_add(out, "%s?", size_at ? ", " : "");
        else
            text_add(out, "%s%lld", size_at ? ", " : "", member_as_int(size));
    }
    text_add(out, "]");
}

void describe_type(struct buffer *out, const json_t *slot)
{
    if (!member_exists(slot, "dtype")) {
        text_add(out, "no type");
        return;
    }
    text_add(out, "%s ", member_text(slot, "dtype"));
    describe_shape(out, json_object_get(slot, "shape"));
}

void describe_statistics(struct buffer *out, const json_t *statistics)
{
    static const struct {
        const char *key, *label;
        enum style style;
    } counts[] = {
        { "nan", "NaN", STYLE_BAD },
        { "neg_inf", "-Inf", STYLE_BAD },
        { "pos_inf", "+Inf", STYLE_BAD },
        { "zero", "zero", STYLE_PLAIN },
    };
    const char *separator = "";
    long long total = member_int(statistics, "count");
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        long long count = member_int(statistics, counts[i].key);
        if (count && count == total && total > 1) {
            text_styled(out, MAX(counts[i].style, STYLE_STRONG), "all %s", counts[i].label);
            return;
        }
        if (count) {
            text_add(out, "%s", separator);
            text_styled(out, counts[i].style, "%lld %s", count, counts[i].label);
            separator = ", ";
        }
    }
    if (!total)
        text_add(out, "empty");
    else if (total == 1 && !*separator)
        text_add(out, "%.6g", member_number(statistics, "min"));
    else if (total > 1 && member_exists(statistics, "min"))
        text_add(out, "%smin %.4g, max %.4g, mean %.4g", separator, member_number(statistics, "min"),
                 member_number(statistics, "max"), member_number(statistics, "mean"));
}

void describe_slot(struct buffer *out, const json_t *slot)
{
    describe_type(out, slot);
    if (member_exists(slot, "statistics")) {
        text_add(out, ": ");
        describe_statistics(out, json_object_get(slot, "statistics"));
    } else if (member_exists(slot, "status") && member_exists(slot, "dtype")) {
        text_styled(out, STYLE_FAINT, ": no value%s",
                    member_is(slot, "status", "not_paused") ? " while the job is not paused" : "");
    }
}

void describe_node(struct buffer *out, const json_t *node, bool with_type)
{
    if (with_type)
        text_add(out, "[%s] ", member_text(node, "type"));
    text_styled(out, STYLE_NAME, "%s", member_text(node, "name"));
    if (member_int(node, "hits"))
        text_styled(out, STYLE_NOTABLE, " (hit)");
}

void describe_node_slots(struct buffer *out, int indent, const json_t *node)
{
    const json_t *slots = json_object_get(node, "slots");
    text_add(out, "%*s", indent, "");
    describe_node(out, node, true);
    ITEMS_FOREACH (slot, slots) {
        if (json_array_size(slots) > 1) {
            text_add(out, "\n");
            text_add(out, "%*s:%zu", indent + 2, "", slot_at);
        }
        text_add(out, "  ");
        describe_slot(out, slot);
    }
    text_add(out, "\n");
}

void describe_frame(struct buffer *out, int indent, const json_t *frame)
{
    if (member_exists(frame, "file")) {
        text_add(out, "%*s", indent, "");
        finding_describe_source(out, member_text(frame, "file"), member_int(frame, "line"));
        text_add(out, "\n");
    }
    text_add_lines(out, indent + 4, member_text(frame, "code"));
}

void describe_watchpoint(struct buffer *out, const json_t *watchpoint)
{
    struct buffer condition = { 0 };
    finding_describe_watchpoint(&condition, watchpoint);
    text_add(out, "Watchpoint %lld: %s%s\n", member_int(watchpoint, "id"), buffer_string(&condition),
             json_is_false(json_object_get(watchpoint, "enabled")) ? " (switched off)" : "");
    buffer_free(&condition);
}

void describe_hit(struct buffer *out, const json_t *hit, bool with_id)
{
    const json_t *watchpoint = json_object_get(hit, "watchpoint");
    struct buffer condition = { 0 };
    finding_describe_watchpoint(&condition, watchpoint);
    text_add(out, "  ");
    text_styled(out, STYLE_NAME, "%s:%lld", member_text(hit, "node_name"), member_int(hit, "slot"));
    bool says_more =
        json_array_size(json_object_get(json_object_get(watchpoint, "watch_condition"), "params"));
    if (with_id)
        text_add(out, "  #%lld", member_int(watchpoint, "id"));
    if (with_id || says_more)
        text_add(out, " %s", buffer_string(&condition));
    text_add(out, "\n");
    buffer_free(&condition);
}

void describe_exactly(struct buffer *out, const json_t *value, const char *dtype)
{
    double number;
    if (!strstr(dtype, "float") || !span_to_double(span_of(member_as_text(value)), &number)) {
        text_add(out, "%s", member_as_text(value));
        return;
    }
    char text[DECIMAL_MAX_LENGTH + 1];
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strcmp(dtype, "float64") == 0 ? strtod(text, NULL) == number : strtof(text, NULL) == number)
            break;
    }
    text[decimal_from_double(text, strtod(text, NULL))] = '\0';
    text_styled(out, isfinite(number) ? STYLE_PLAIN : STYLE_BAD, "%s", text);
}

double describe_slot_bytes(const json_t *slot)
{
    double bytes = (double)datatype_size(datatype_named(span_of(member_text(slot, "dtype"))));
    MEMBER_FOREACH (size, slot, "shape") {
        if (member_as_int(size) < 0)
            return -1;
        bytes *= (double)member_as_int(size);
    }
    return bytes;
}
