#include "clients/terminal/debug/printing.h"

#include <unistd.h>

#include "clients/terminal/debug/array.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/debug/plots.h"
#include "clients/terminal/debug/screen.h"

enum { POSITIONS_SHOWN = 5, ELIDE_OVER = 2000 };

#define FLAG(name) offsetof(struct print_flags, name)

/* clang-format off */
const struct option_row PRINT_ROWS[PRINT_ROW_COUNT] = {
    { "--all", "-a", OPTION_FLAG, FLAG(all), NULL, NULL, "print every value, however many" },
    { "--numeric_summary", "-s", OPTION_FLAG, FLAG(summary), NULL, NULL, "count each kind of value; min, max, mean, std" },
    { "--ranges", "-r", OPTION_TEXT, FLAG(ranges), "[LOW,HIGH]", NULL,
      "mark and count the values in a range, or in several: [[-inf,-1],[1,inf]]" },
    { "--histogram", "-H", OPTION_FLAG, FLAG(histogram), NULL, NULL, "draw a histogram in place of the values" },
    { "--heat_map", "-m", OPTION_FLAG, FLAG(heat_map), NULL, NULL, "draw a heat map in place of the values" },
    { "--write_path", "-w", OPTION_TEXT, FLAG(write_path), "FILE", NULL, "save the values as a .npy file" },
    { "--previous", "-p", OPTION_FLAG, FLAG(previous), NULL, NULL, "as it was at the step before" },
    { "--number", "-n", OPTION_TEXT, FLAG(number), "K", NULL, "only 0: a tensor has one value in a step" },
};
/* clang-format on */

bool printing_read_operand(struct call *call, const char *view, struct operand *operand)
{
    const char *word = call_operand(call, 0), *bracket = strrchr(word, '[');
    *operand = (struct operand){ word, view, .slice = call_operand(call, 1) };
    if (operand->slice)
        return operand->slice[0] == '[' ||
               error_set(&call->err, &WRONG_USAGE, "only a slice such as [0, :5] may follow the name, not %s",
                         operand->slice);
    if (bracket && bracket != word && span_ends_with(span_of(word), SPAN("]"))) {
        operand->tensor = arena_copy(&call->arena, (struct span){ word, (size_t)(bracket - word) }).ptr;
        operand->slice = bracket;
    }
    return true;
}

static struct buffer operand_target(const struct call *call, const char *route, const struct operand *operand)
{
    struct buffer target = call_target(call, route);
    endpoint_format(&target, "&tensor=%s&view=%s&expr=%s&slice=%s", operand->tensor, operand->view,
                    operand->expression, operand->slice);
    return target;
}

static const char *as_expression(struct call *call, const struct operand *operand, const char *name)
{
    struct arena *arena = &call->arena;
    const char *whole = operand->expression;
    if (!whole && !operand->view)
        whole = arena_format(arena, "`%s`", name).ptr;
    else if (!whole && strcmp(operand->view, "previous") == 0)
        whole = arena_format(arena, "prev(`%s`)", name).ptr;
    else if (!whole)
        whole = arena_format(arena, "`%s` - prev(`%s`)", name, name).ptr;
    return arena_format(arena, "(%s)%s", whole, operand->slice ? operand->slice : "").ptr;
}

static void describe_title(struct buffer *out, const struct operand *operand, const json_t *tensor)
{
    long long step = member_int(tensor, "step");
    text_styled(out, STYLE_NAME, "%s%s",
                operand->expression ? operand->expression : member_text(tensor, "name"),
                operand->slice ? operand->slice : "");
    text_add(out, "  ");
    describe_type(out, tensor);
    if (span_is(span_of(operand->view), "difference"))
        text_add(out, "  step %lld less step %lld\n", step, step - 1);
    else
        text_add(out, "  step %lld\n", step - (operand->view != NULL));
}

/* They may be in the part that is left out. */
static void describe_nonfinite(struct buffer *out, const json_t *tensor)
{
    static const char *const kinds[][2] = { { "nan", "NaN" }, { "neg_inf", "-Inf" }, { "pos_inf", "+Inf" } };
    const json_t *statistics = json_object_get(tensor, "statistics");
    for (size_t i = 0; i < COUNT_OF(kinds) && json_array_size(json_object_get(tensor, "shape")); i++) {
        long long count = member_int(statistics, kinds[i][0]);
        if (!count)
            continue;
        text_styled(out, STYLE_BAD, "%lld %s", count, kinds[i][1]);
        if (count == member_int(statistics, "count")) {
            text_add(out, ": every element\n");
            continue;
        }
        MEMBER_FOREACH (index, json_object_get(tensor, "first"), kinds[i][0]) {
            text_add(out, "%s", index_at ? ", " : " at ");
            describe_shape(out, index);
        }
        text_add(out, "%s\n", count > POSITIONS_SHOWN ? ", ..." : "");
    }
}

static void describe_summary(struct buffer *out, const json_t *tensor)
{
    static const struct {
        const char *key, *label, *boolean_label;
    } classes[] = {
        { "nan", "nan" },
        { "neg_inf", "-inf" },
        { "negative", "negative" },
        { "zero", "zero", "false" },
        { "positive", "positive", "true" },
        { "pos_inf", "+inf" },
    };
    const json_t *statistics = json_object_get(tensor, "statistics");
    bool is_boolean = member_is(tensor, "dtype", "bool");
    long long total = member_int(statistics, "count");
    text_add(out, "%lld element%s", total, text_plural(total));
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!member_int(statistics, classes[i].key))
            continue;
        text_add(out, "%s%lld %s", separator, member_int(statistics, classes[i].key),
                 is_boolean ? classes[i].boolean_label : classes[i].label);
        separator = ", ";
    }
    text_add(out, "\n");
    if (!is_boolean && member_exists(statistics, "min"))
        text_add(out, "min %.6g, max %.6g, mean %.6g, std %.6g\n", member_number(statistics, "min"),
                 member_number(statistics, "max"), member_number(statistics, "mean"),
                 member_number(tensor, "std"));
}

static void describe_ranges(struct buffer *out, const json_t *tensor, const char *ranges)
{
    long long within = member_int(tensor, "in_ranges"),
              total = member_int(json_object_get(tensor, "statistics"), "count");
    text_add(out, "%lld of %lld (%.2f%%) lie in %s\n", within, total,
             100.0 * (double)within / (double)MAX(total, 1), ranges);
}

/* A file that is there stays as it is until the new one is whole. */
static bool save(struct call *call, const struct operand *operand, const char *typed)
{
    const char *path = arena_format(&call->arena, "%s%s", call_path(call, typed),
                                    span_ends_with(span_of(typed), SPAN(".npy")) ? "" : ".npy")
                           .ptr;
    const char *draft = arena_format(&call->arena, "%s.%ld.part", path, (long)getpid()).ptr;
    FILE *file = fopen(draft, "wxe");
    if (!file)
        return error_from_errno(&call->err, "write", path);
    struct buffer target = operand_target(call, "tensor/npy", operand);
    bool fetched = api_download_target(call->remote->api, &target, file, &call->err);
    bool saved = fclose(file) == 0 && fetched && rename(draft, path) == 0;
    if (saved)
        text_add(&call->out, "Saved to %s\n", path);
    else if (fetched)
        error_from_errno(&call->err, "write", path);
    unlink(draft);
    return saved;
}

static json_t *fetch(struct call *call, const struct operand *operand, const struct print_flags *flags,
                     const struct ranges *ranges)
{
    struct buffer target = operand_target(call, "tensor", operand);
    endpoint_format(&target, "&bins=%d&first=%d&values=%d&text=%d&elide_over=%d", HISTOGRAM_BINS,
                    POSITIONS_SHOWN, flags->all || !(flags->histogram || flags->heat_map),
                    !call->console->json, flags->all ? 0 : ELIDE_OVER);
    for (size_t i = 0; i < ranges->count; i++)
        endpoint_format(
            &target, "&range=%s",
            arena_format(&call->arena, "%.17g,%.17g", ranges->items[i].low, ranges->items[i].high).ptr);
    json_t *tensor = call_get_target(call, &target);
    if (!tensor && strcmp(call->remote->api->code, "TOO_LARGE") == 0)
        error_describe(&call->err, call->err.kind, "%s; `ni -d` gives its statistics", call->err.message);
    return tensor;
}

bool printing_show(struct call *call, const struct operand *operand, const struct print_flags *flags)
{
    struct ranges ranges = { 0 };
    if (flags->ranges && !array_parse_ranges(&ranges, flags->ranges, &call->err)) {
        call->err.kind = &WRONG_USAGE;
        return false;
    }
    json_t *tensor = fetch(call, operand, flags, &ranges);
    if (!call_answer(call, tensor))
        return false;
    const char *expression = as_expression(call, operand, member_text(tensor, "name"));
    free(call->console->last_printed);
    call->console->last_printed = xstrdup(expression);

    struct buffer *out = &call->out;
    describe_title(out, operand, tensor);
    if (flags->summary && json_array_size(json_object_get(tensor, "shape")))
        describe_summary(out, tensor);
    describe_nonfinite(out, tensor);
    if (ranges.count)
        describe_ranges(out, tensor, flags->ranges);
    if (member_exists(tensor, "values") && !call->console->json)
        array_describe(
            out, tensor,
            (struct array_style){ screen_columns(), (int)call->console->config.precision, &ranges });
    if (flags->histogram)
        plot_histogram(out, tensor);
    return (!flags->heat_map || plot_heat_map(call, expression, tensor)) &&
           (!flags->write_path || save(call, operand, flags->write_path));
}
