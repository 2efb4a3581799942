#include "clients/terminal/text.h"

#include <unistd.h>

static const char *const STYLE_CODES[] = {
    [STYLE_STRONG] = "1", [STYLE_FAINT] = "2", [STYLE_BAD] = "1;31", [STYLE_NOTABLE] = "33",
    [STYLE_GOOD] = "32",  [STYLE_NAME] = "36", [STYLE_MARKED] = "7",
};

/* C0 and C1 controls, and the marks that reverse the direction of what follows. */
static bool is_control(struct span character)
{
    const unsigned char *c = (const unsigned char *)character.ptr;
    if (character.len == 1)
        return c[0] < ' ' || c[0] == 0x7f;
    if (character.len == 2)
        return c[0] == 0xc2 && c[1] < 0xa0;
    return c[0] == 0xe2 &&
           ((c[1] == 0x80 && c[2] >= 0xaa && c[2] <= 0xae) || (c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9));
}

static void add_escaped(struct buffer *out, struct span text)
{
    while (text.len) {
        size_t length = span_utf8_length(text);
        struct span character = span_take(&text, MAX(length, 1));
        if (length && !is_control(character))
            buffer_add(out, character);
        else if (character.ptr[0] == '\t')
            buffer_add(out, SPAN("    "));
        else
            for (size_t i = 0; i < character.len; i++)
                buffer_format(out, "\\x%02x", (unsigned char)character.ptr[i]);
    }
}

void text_styled(struct buffer *out, enum style style, const char *format, ...)
{
    struct buffer raw = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&raw, format, arguments);
    va_end(arguments);
    size_t leading = strspn(format, "\n"), newlines = 0;
    for (size_t end = strlen(format); end > leading && format[end - 1] == '\n'; end--)
        newlines++;
    struct span rest = buffer_span(&raw);
    buffer_add(out, span_take(&rest, leading));
    struct span text = span_take(&rest, rest.len - newlines);
    if (style)
        buffer_format(out, "\033[%sm", STYLE_CODES[style]);
    add_escaped(out, text);
    if (style)
        buffer_add(out, SPAN("\033[0m"));
    buffer_add(out, rest);
    buffer_free(&raw);
}

void text_add_lines(struct buffer *out, int indent, const char *lines)
{
    for (struct span rest = span_of(lines); rest.len;) {
        struct span line = span_cut(&rest, '\n');
        text_add(out, "%*s%.*s\n", indent, "", SPAN_ARGS(line));
    }
}

static int add_json_piece(const char *piece, size_t length, void *out)
{
    buffer_add(out, (struct span){ piece, length });
    return 0;
}

void text_add_json(struct buffer *out, const json_t *value, int indent)
{
    json_dump_callback(value, add_json_piece, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_INDENT(indent));
    buffer_add_byte(out, '\n');
}

void text_strip(struct buffer *plain, struct span text)
{
    while (text.len) {
        buffer_add(plain, span_cut(&text, '\033'));
        span_cut(&text, 'm');
    }
}

size_t text_width(struct span text)
{
    size_t width = 0;
    while (text.len) {
        struct span run = span_cut(&text, '\033');
        for (size_t i = 0; i < run.len; i++)
            width += (run.ptr[i] & 0xc0) != 0x80;
        span_cut(&text, 'm');
    }
    return width;
}

bool text_wants_colour(FILE *stream)
{
    return isatty(fileno(stream)) && !span_of(getenv("NO_COLOR")).len &&
           !span_is(span_of(getenv("TERM")), "dumb");
}

bool text_print(struct buffer *out, FILE *stream)
{
    struct buffer plain = { 0 };
    bool colour = text_wants_colour(stream);
    if (!colour)
        text_strip(&plain, buffer_span(out));
    struct span bytes = buffer_span(colour ? out : &plain);
    bool written = fwrite(bytes.ptr, 1, bytes.len, stream) == bytes.len && fflush(stream) == 0;
    buffer_free(&plain);
    buffer_free(out);
    return written;
}

const char *text_of_bytes(char text[static 16], double bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    snprintf(text, 16, unit ? "%.1f %s" : "%.0f %s", bytes, units[unit]);
    return text;
}

void text_add_word(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=@%+,";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    text_add(out, "%s", quote);
    for (struct span rest = span_of(word); rest.ptr;) {
        struct span part = span_cut(&rest, '\'');
        text_add(out, "%.*s%s", SPAN_ARGS(part), rest.ptr ? "'\\''" : quote);
    }
}
