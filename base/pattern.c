#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_STEPS = 100000 };

struct pattern {
    pcre2_code *code;
    pcre2_match_data *data;
    pcre2_match_context *limits;
};

struct pattern *pattern_compile(struct span text, struct error *err)
{
    int fault;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)(text.ptr ? text.ptr : ""), text.len, 0, &fault, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(fault, reason, sizeof reason);
        error_describe(err, &BAD_VALUE, "'%.*s' is not a regular expression: %s", (int)MIN(text.len, 200),
                       text.ptr, (const char *)reason);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where that is forbidden, the pattern is interpreted */
    struct pattern *pattern = xmalloc(sizeof *pattern);
    *pattern = (struct pattern){ code, memory_or_abort(pcre2_match_data_create(1, NULL)),
                                 memory_or_abort(pcre2_match_context_create(NULL)) };
    pcre2_set_match_limit(pattern->limits, MATCH_STEPS);
    return pattern;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->data);
    pcre2_code_free(pattern->code);
    free(pattern);
}

enum pattern_result pattern_find(struct pattern *pattern, struct span subject, size_t from,
                                 struct span *match)
{
    const char *bytes = subject.ptr ? subject.ptr : "";
    int result =
        pcre2_match(pattern->code, (PCRE2_SPTR)bytes, subject.len, from, 0, pattern->data, pattern->limits);
    if (result < 0)
        return result == PCRE2_ERROR_NOMATCH ? PATTERN_ABSENT : PATTERN_TOO_COSTLY;
    const size_t *ends = pcre2_get_ovector_pointer(pattern->data);
    if (match)
        *match = (struct span){ bytes + ends[0], MAX(ends[0], ends[1]) - ends[0] };
    return PATTERN_FOUND;
}

bool pattern_replace(struct pattern *pattern, struct span subject, const char *replacement,
                     struct buffer *out)
{
    size_t size = subject.len + 1;
    int result = PCRE2_ERROR_NOMEMORY; /* which comes with the size that is needed */
    while (result == PCRE2_ERROR_NOMEMORY)
        result = pcre2_substitute(pattern->code, (PCRE2_SPTR)subject.ptr, subject.len, 0,
                                  PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH, NULL, NULL,
                                  (PCRE2_SPTR)replacement, PCRE2_ZERO_TERMINATED,
                                  (PCRE2_UCHAR *)buffer_reserve(out, size), &size);
    out->len += result < 0 ? 0 : size;
    return result >= 0;
}
