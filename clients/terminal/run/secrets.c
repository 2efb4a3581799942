#include "clients/terminal/run/secrets.h"

#include "base/field.h"
#include "base/pattern.h"

static const unsigned char PATTERNS[] = {
#include "clients/terminal/secrets.inc"
};

/* If the pattern gives up, nothing is kept. */
static void apply(struct span line, struct buffer *words)
{
    struct buffer source = { 0 }, masked = { 0 };
    struct error err;
    buffer_format(&source, "(?i)%.*s", SPAN_ARGS(line));
    struct pattern *pattern = pattern_compile(buffer_span(&source), &err);
    assert(pattern);
    pattern_replace(pattern, buffer_span(words), "${1}***", &masked);
    pattern_free(pattern);
    buffer_free(&source);
    buffer_free(words);
    *words = masked;
}

json_t *secrets_mask(const word_list *words)
{
    struct buffer joined = { 0 };
    VECTOR_FOREACH (word, words) {
        buffer_add_byte(&joined, '\0');
        buffer_add(&joined, span_of(*word));
    }
    for (struct span rest = { (const char *)PATTERNS, sizeof PATTERNS }; rest.ptr;) {
        struct span line = span_cut(&rest, '\n');
        if (line.len && line.ptr[0] != '#')
            apply(line, &joined);
    }
    json_t *masked = json_array();
    struct span rest = buffer_span(&joined);
    for (span_cut(&rest, '\0'); rest.ptr;)
        json_array_append_new(masked, field_new_text(span_cut(&rest, '\0')));
    buffer_free(&joined);
    return masked;
}
