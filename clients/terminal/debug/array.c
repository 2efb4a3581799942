#include "clients/terminal/debug/array.h"

#include "clients/terminal/debug/describe.h"
#include "clients/terminal/member.h"

static bool take(struct span *rest, const char *symbol)
{
    *rest = span_trim(*rest);
    return span_skip(rest, span_of(symbol));
}

static bool take_number_before(struct span *rest, char end, double *number)
{
    return span_to_double(span_trim(span_cut(rest, end)), number) && rest->ptr;
}

/* What follows a range's opening bracket. */
static bool take_range(struct span *rest, struct ranges *ranges)
{
    double low, high;
    if (ranges->count == MOST_RANGES || !take_number_before(rest, ',', &low) ||
        !take_number_before(rest, ']', &high))
        return false;
    ranges->items[ranges->count].low = low;
    ranges->items[ranges->count++].high = high;
    return low <= high;
}

bool array_parse_ranges(struct ranges *ranges, const char *text, struct error *err)
{
    struct span rest = span_of(text);
    ranges->count = 0;
    bool good = take(&rest, "["), is_list = good && take(&rest, "[");
    good = good && take_range(&rest, ranges);
    while (good && is_list && take(&rest, ","))
        good = take(&rest, "[") && take_range(&rest, ranges);
    return (good && (!is_list || take(&rest, "]")) && !span_trim(rest).len) ||
           error_set(err, &BAD_VALUE, "ranges are written [LOW,HIGH] or [[-inf,-1],[1,inf]], not %s", text);
}

struct layout {
    struct buffer *out;
    struct array_style style;
    size_t rank, column;
    bool is_float, has_fractions;
    double least, greatest; /* magnitudes, of what is finite and not zero */
    char conversion;
    int width;
};

static bool is_gap(const json_t *item)
{
    return strcmp(member_as_text(item), "...") == 0;
}

static double number_of(const json_t *item)
{
    return strcmp(member_as_text(item), "true") == 0 ? 1 : strtod(member_as_text(item), NULL);
}

static void for_each_value(struct layout *layout, const json_t *item,
                           void (*visit)(struct layout *, const json_t *))
{
    ITEMS_FOREACH (inner, item)
        for_each_value(layout, inner, visit);
    if (!json_is_array(item) && !is_gap(item))
        visit(layout, item);
}

static void measure_magnitude(struct layout *layout, const json_t *item)
{
    double magnitude = fabs(number_of(item));
    if (!isfinite(magnitude) || magnitude == 0)
        return;
    layout->least = MIN(layout->least, magnitude);
    layout->greatest = MAX(layout->greatest, magnitude);
    layout->has_fractions |= magnitude != floor(magnitude);
}

enum { CELL_ROOM = 64 };

static const char *spell(const struct layout *layout, const json_t *item, char cell[static CELL_ROOM])
{
    double number = number_of(item);
    if (!layout->is_float)
        return member_as_text(item);
    if (!isfinite(number))
        return isnan(number) ? "nan" : number > 0 ? "inf" : "-inf";
    if (layout->conversion == 'e')
        snprintf(cell, CELL_ROOM, "%.*e", layout->style.precision, number);
    else
        snprintf(cell, CELL_ROOM, "%#.*f", layout->has_fractions ? layout->style.precision : 0, number);
    return cell;
}

static void measure_width(struct layout *layout, const json_t *item)
{
    char cell[CELL_ROOM];
    layout->width = MAX(layout->width, (int)strlen(spell(layout, item, cell)));
}

static bool is_marked(const struct ranges *ranges, double number)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (number >= ranges->items[i].low && number <= ranges->items[i].high)
            return true;
    return false;
}

static void start_line(struct layout *layout, size_t indent)
{
    text_add(layout->out, "\n");
    text_add(layout->out, "%*s", (int)indent, "");
    layout->column = indent;
}

/* A marked value has a star too, since colours may be off. */
static void add_value(struct layout *layout, const json_t *item, bool is_first)
{
    char cell[CELL_ROOM];
    bool has_marks = layout->style.marked->count;
    size_t width = is_gap(item) ? 3 : (size_t)layout->width + has_marks;
    if (!is_first && layout->column + 1 + width + layout->rank > layout->style.columns) {
        start_line(layout, layout->rank);
    } else if (!is_first) {
        text_add(layout->out, " ");
        layout->column++;
    }
    layout->column += width;
    if (is_gap(item)) {
        text_add(layout->out, "...");
        return;
    }
    bool marked = is_marked(layout->style.marked, number_of(item));
    enum style style = marked ? STYLE_MARKED : isfinite(number_of(item)) ? STYLE_PLAIN : STYLE_BAD;
    text_styled(layout->out, style, "%*s%s", layout->width, spell(layout, item, cell),
                marked      ? "*"
                : has_marks ? " "
                            : "");
}

static void add_list(struct layout *layout, const json_t *list, size_t depth)
{
    text_add(layout->out, "[");
    layout->column = depth;
    ITEMS_FOREACH (item, list) {
        if (depth == layout->rank) {
            add_value(layout, item, !item_at);
            continue;
        }
        if (item_at && depth + 1 < layout->rank)
            text_add(layout->out, "\n");
        if (item_at)
            start_line(layout, depth);
        if (is_gap(item))
            text_add(layout->out, "...");
        else
            add_list(layout, item, depth + 1);
    }
    text_add(layout->out, "]");
}

void array_describe(struct buffer *out, const json_t *tensor, struct array_style style)
{
    const json_t *values = json_object_get(tensor, "values");
    const char *dtype = member_text(tensor, "dtype");
    struct layout layout = { out, style, json_array_size(json_object_get(tensor, "shape")),
                             .is_float = strstr(dtype, "float"), .least = INFINITY };
    if (layout.rank) {
        for_each_value(&layout, values, measure_magnitude);
        /* No value that is not zero may look like one. */
        bool has_tiny =
            layout.least < pow(10, -style.precision) || (layout.greatest && layout.greatest < 0.01);
        layout.conversion = has_tiny || layout.greatest >= 1e6 ? 'e' : 'f';
        for_each_value(&layout, values, measure_width);
        add_list(&layout, values, 1);
    } else {
        describe_exactly(out, values, dtype);
    }
    text_add(out, "\n");
}
