#include "clients/terminal/debug/line.h"

#include <ctype.h>

#include "base/buffer.h"

struct nesting {
    char quote;
    size_t brackets;
};

static bool nesting_is_open(const struct nesting *nesting)
{
    return nesting->quote || nesting->brackets;
}

/* True for a quotation mark that is syntax, and so no part of the word. */
static bool nesting_feed(struct nesting *nesting, char c)
{
    if (nesting->quote ? c == nesting->quote : c == '"' || c == '\'' || c == '`') {
        nesting->quote = nesting->quote ? '\0' : c;
        return c != '`';
    }
    if (!nesting->quote && c == '[')
        nesting->brackets++;
    if (!nesting->quote && c == ']' && nesting->brackets)
        nesting->brackets--;
    return false;
}

struct span line_next_command(struct span *rest)
{
    *rest = span_trim(*rest);
    if (span_starts_with(*rest, SPAN("/"))) /* a pattern, in which quotes and brackets mean other things */
        return span_trim(span_cut(rest, ';'));
    struct nesting nesting = { 0 };
    size_t end = 0;
    bool is_comment = span_starts_with(*rest, SPAN("#"));
    while (!is_comment && end < rest->len && (rest->ptr[end] != ';' || nesting_is_open(&nesting)))
        nesting_feed(&nesting, rest->ptr[end++]);
    struct span command = span_take(rest, end);
    if (!span_skip(rest, SPAN(";")))
        *rest = (struct span){ 0 };
    return span_trim(command);
}

struct span line_first_word(struct span command)
{
    size_t end = 0;
    while (end < command.len && !isspace((unsigned char)command.ptr[end]) && command.ptr[end] != '>')
        end++;
    return span_take(&command, end);
}

static bool is_operand_of_comparison(struct span text)
{
    double number;
    struct span word = line_first_word(text);
    if (!text.len || word.len < text.len || span_to_double(word, &number) || strchr("=-+", text.ptr[0]))
        return true;
    span_skip(&word, SPAN("np."));
    if (span_choice(word, "nan|inf|pi|e|True|False") >= 0)
        return true;
    bool is_arithmetic = true;
    for (size_t i = 0; i < text.len; i++) {
        if (strchr("`(*", text.ptr[i]))
            return true;
        is_arithmetic &= strchr("0123456789.e+-/%", text.ptr[i]) != NULL;
    }
    return is_arithmetic;
}

/* Where the `>` of a redirection is, or the command's length. */
static size_t find_redirect(struct span command, bool is_expression)
{
    struct nesting nesting = { 0 };
    size_t found = command.len;
    for (size_t i = 0; i < command.len; i++) {
        if (command.ptr[i] == '>' && !nesting_is_open(&nesting) && (is_expression || found == command.len))
            found = i;
        nesting_feed(&nesting, command.ptr[i]);
    }
    struct span after = command;
    span_take(&after, found + 1);
    return is_expression && is_operand_of_comparison(span_trim(after)) ? command.len : found;
}

static bool split_words(struct span text, struct arena *arena, word_list *list, struct error *err)
{
    struct nesting nesting = { 0 };
    struct buffer word = { 0 };
    for (text = span_trim(text); text.len; text = span_trim(text)) {
        for (word.len = 0; text.len && (nesting_is_open(&nesting) || !isspace((unsigned char)text.ptr[0]));
             span_take(&text, 1))
            if (!nesting_feed(&nesting, text.ptr[0]))
                buffer_add_byte(&word, text.ptr[0]);
        VECTOR_PUSH(list, arena_copy(arena, buffer_span(&word)).ptr);
    }
    buffer_free(&word);
    return !nesting_is_open(&nesting) ||
           error_set(err, &BAD_VALUE, "a %c is not closed", nesting.quote ? nesting.quote : '[');
}

bool line_split(struct span command, bool is_expression, struct arena *arena, struct words *words,
                struct error *err)
{
    *words = (struct words){ 0 };
    struct span before = span_take(&command, find_redirect(command, is_expression));
    if (!split_words(before, arena, &words->list, err))
        return false;
    if (!span_skip(&command, SPAN(">")))
        return true;
    if (span_starts_with(command, SPAN(">")))
        return error_set(err, &BAD_VALUE, "output can be written to a file with >, but not appended");
    word_list names = { 0 };
    bool split = split_words(command, arena, &names, err);
    words->redirect = split && names.count == 1 ? names.items[0] : NULL;
    VECTOR_FREE(&names);
    return split && (words->redirect || error_set(err, &BAD_VALUE, "> needs one file name after it"));
}
