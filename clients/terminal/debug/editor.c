#include "clients/terminal/debug/editor.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <unistd.h>
#include <wchar.h>

#include "base/file.h"
#include "clients/terminal/debug/libedit.h"
#include "clients/terminal/signals.h"
#include "clients/terminal/text.h"

enum { HISTORY_LINES = 1000 };

struct editor {
    EditLine *line;
    History *history;
    char *history_path; /* NULL with no home */
    char *prompt;
    struct editor_hooks hooks;
    bool was_given_up;

    /* While Up and Down go through the history. */
    struct buffer typed, recalled;
    size_t recall_depth;
};

static struct editor *editor_of(EditLine *line)
{
    struct editor *editor;
    libedit.el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static char *give_prompt(EditLine *line)
{
    return editor_of(line)->prompt;
}

static int read_character(EditLine *line, wchar_t *character)
{
    struct editor *editor = editor_of(line);
    for (mbstate_t state = { 0 };;) {
        char byte;
        if (!editor->hooks.await_key(editor->hooks.context)) {
            editor->was_given_up = true;
            errno = EINTR;
            return -1;
        }
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return 0;
        size_t length = mbrtowc(character, &byte, 1, &state);
        if (length <= 1)
            return 1;
        if (length == (size_t)-1)
            state = (mbstate_t){ 0 };
    }
}

static unsigned char complete(EditLine *line, wint_t key)
{
    (void)key;
    struct editor *editor = editor_of(line);
    const LineInfo *info = libedit.el_line(line);
    struct buffer insertion = { 0 }, choices = { 0 };
    editor->hooks.complete(editor->hooks.context,
                           (struct span){ info->buffer, (size_t)(info->cursor - info->buffer) }, &insertion,
                           &choices);
    unsigned char result = insertion.len ? CC_REFRESH : choices.len ? CC_REDISPLAY : CC_REFRESH_BEEP;
    libedit.el_insertstr(line, buffer_string(&insertion));
    buffer_free(&insertion);
    if (choices.len)
        putchar('\n');
    text_print(&choices, stdout);
    return result;
}

/* The line that is this far back among those that start with what was typed, or NULL. */
static const char *find_in_history(struct editor *editor, size_t depth)
{
    HistEvent event;
    for (int status = libedit.history(editor->history, &event, H_FIRST); status >= 0;
         status = libedit.history(editor->history, &event, H_NEXT))
        if (span_starts_with(span_of(event.str), buffer_span(&editor->typed)) && !--depth)
            return event.str;
    return NULL;
}

/* libedit's own search takes what was typed for a pattern, and finds it anywhere. */
static unsigned char recall(EditLine *line, int direction)
{
    struct editor *editor = editor_of(line);
    const LineInfo *info = libedit.el_line(line);
    struct span shown = { info->buffer, (size_t)(info->lastchar - info->buffer) };
    if (!editor->recall_depth || !span_equal(shown, buffer_span(&editor->recalled))) {
        editor->recall_depth = 0;
        buffer_set(&editor->typed, shown);
    }
    size_t depth = editor->recall_depth + (size_t)direction;
    const char *found = depth ? find_in_history(editor, depth) : buffer_string(&editor->typed);
    if (!found)
        return CC_REFRESH_BEEP;
    editor->recall_depth = depth;
    buffer_set(&editor->recalled, span_of(found));
    libedit.el_deletestr(line, libedit.el_cursor(line, (int)shown.len));
    libedit.el_insertstr(line, found);
    return CC_REFRESH;
}

static unsigned char recall_older(EditLine *line, wint_t key)
{
    (void)key;
    return recall(line, 1);
}

static unsigned char recall_newer(EditLine *line, wint_t key)
{
    (void)key;
    return recall(line, -1);
}

static void bind_keys(EditLine *line)
{
    static const char *const bindings[][2] = {
        { "^I", "complete" },
        { "^R", "em-inc-search-prev" },
        { "^W", "ed-delete-prev-word" },
        { "\033[A", "recall-older" },
        { "\033OA", "recall-older" },
        { "^P", "recall-older" },
        { "\033[B", "recall-newer" },
        { "\033OB", "recall-newer" },
        { "^N", "recall-newer" },
        { "\033[3~", "ed-delete-next-char" },
    };
    libedit.el_set(line, EL_EDITOR, "emacs");
    libedit.el_wset(line, EL_ADDFN, L"complete", L"Complete the word", complete);
    libedit.el_wset(line, EL_ADDFN, L"recall-older", L"An older line that starts so", recall_older);
    libedit.el_wset(line, EL_ADDFN, L"recall-newer", L"A newer line that starts so", recall_newer);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        libedit.el_set(line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
    libedit.el_source(line, NULL);
}

static char *make_history_path(void)
{
    struct span state = span_of(getenv("XDG_STATE_HOME")), home = span_of(getenv("HOME"));
    if (!state.len && !home.len)
        return NULL;
    char *folder =
        state.len ? xformat("%s/stepscope", state.ptr) : xformat("%s/.local/state/stepscope", home.ptr);
    struct error ignored;
    char *path = file_make_folders(folder, 0700, &ignored) ? xformat("%s/history", folder) : NULL;
    free(folder);
    return path;
}

static History *load_history(const char *path)
{
    HistEvent event;
    History *lines = memory_or_abort(libedit.history_init());
    libedit.history(lines, &event, H_SETSIZE, HISTORY_LINES);
    libedit.history(lines, &event, H_SETUNIQUE, 1);
    if (path)
        libedit.history(lines, &event, H_LOAD, path);
    return lines;
}

/* The file is read again, since another prompt may have added to it. */
static void remember(struct editor *editor, const char *text)
{
    HistEvent event;
    libedit.history(editor->history, &event, H_ENTER, text);
    if (!editor->history_path)
        return;
    History *saved = load_history(editor->history_path);
    libedit.history(saved, &event, H_ENTER, text);
    libedit.history(saved, &event, H_SAVE, editor->history_path);
    libedit.history_end(saved);
}

struct editor *editor_new(const char *prompt, struct editor_hooks hooks)
{
    /* Names are UTF-8 whatever the locale, and libedit drops what the locale cannot hold. */
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    signals_catch(SIGWINCH);
    signals_catch(SIGCONT);
    struct editor *editor = xmalloc(sizeof *editor);
    *editor =
        (struct editor){ memory_or_abort(libedit.el_init("stepscope", stdin, stdout, stderr)),
                         .history_path = make_history_path(), .prompt = xstrdup(prompt), .hooks = hooks };
    editor->history = load_history(editor->history_path);
    libedit.el_set(editor->line, EL_CLIENTDATA, editor);
    libedit.el_set(editor->line, EL_PROMPT, give_prompt);
    libedit.el_set(editor->line, EL_HIST, libedit.history, editor->history);
    libedit.el_wset(editor->line, EL_GETCFN, read_character);
    bind_keys(editor->line);
    return editor;
}

void editor_free(struct editor *editor)
{
    libedit.el_end(editor->line);
    libedit.history_end(editor->history);
    buffer_free(&editor->typed);
    buffer_free(&editor->recalled);
    free(editor->history_path);
    free(editor->prompt);
    free(editor);
}

enum editor_result editor_read(struct editor *editor, struct span *line)
{
    int count;
    editor->was_given_up = false;
    editor->recall_depth = 0;
    libedit.el_set(editor->line, EL_PREP_TERM,
                   1); /* or the terminal would echo what follows the prompt at once */
    const char *text = libedit.el_gets(editor->line, &count);
    if (!text)
        return editor->was_given_up ? EDITOR_GIVEN_UP : EDITOR_END;
    *line = span_trim(span_of(text));
    if (line->len) {
        char *entry = xformat("%.*s", SPAN_ARGS(*line));
        remember(editor, entry);
        free(entry);
    }
    return EDITOR_LINE;
}

void editor_interject(struct editor *editor, struct buffer *text)
{
    fputs(text_wants_colour(stdout) ? "\r\033[K" : "\n", stdout);
    text_print(text, stdout);
    libedit.el_set(editor->line, EL_REFRESH);
}

void editor_attend(struct editor *editor)
{
    if (signals_take(SIGWINCH))
        libedit.el_resize(editor->line);
    if (signals_take(SIGCONT)) { /* the shell has put the terminal in its own mode */
        libedit.el_set(editor->line, EL_PREP_TERM, 0);
        libedit.el_set(editor->line, EL_PREP_TERM, 1);
        editor_interject(editor, &(struct buffer){ 0 });
    }
}
