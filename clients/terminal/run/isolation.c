#include "clients/terminal/run/isolation.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

enum { FIRST_LINE_BYTES = 256 }; /* as much as Linux reads */

static bool is_python(const char *word)
{
    const char *slash = strrchr(word, '/');
    return fnmatch("python*([0-9.t])", slash ? slash + 1 : word, FNM_EXTMATCH) == 0;
}

/* Each of these returns the option's letter, or 0. Here `words` are those after the word "python". */
static char find_in_options(const char *const *words, size_t count)
{
    for (size_t i = 0; i < count && words[i][0] == '-' && words[i][1] && words[i][1] != '-'; i++) {
        const char *letter = strpbrk(words[i], "IEScmWX"); /* the last four take a value */
        if (letter && strchr("IES", *letter))
            return *letter;
        if (letter && strchr("cm", *letter))
            break;
        if (letter && !letter[1])
            i++;
    }
    return 0;
}

static char find_in_text(const char *text)
{
    word_list words = { 0 };
    char *copy = xstrdup(text), *rest, letter = 0;
    for (char *word = strtok_r(copy, " \t\n", &rest); word; word = strtok_r(NULL, " \t\n", &rest))
        VECTOR_PUSH(&words, word);
    for (size_t i = 0; !letter && i < words.count; i++)
        if (is_python(words.items[i]))
            letter = find_in_options(words.items + i + 1, words.count - i - 1);
    VECTOR_FREE(&words);
    free(copy);
    return letter;
}

/* What follows Python's options, or a script's name, is the job's own business. */
static char find_in_words(const word_list *command)
{
    char letter = 0;
    for (size_t i = 0; !letter && i < command->count; i++) {
        const char *word = command->items[i];
        if (is_python(word))
            return find_in_options(command->items + i + 1, command->count - i - 1);
        letter = find_in_text(word);
        if (span_ends_with(span_of(word), SPAN(".py")))
            break;
    }
    return letter;
}

static int open_program(const char *name)
{
    struct error ignored;
    if (strchr(name, '/') || !getenv("PATH"))
        return file_open(name, NULL, &ignored);
    int fd = -1;
    for (struct span rest = span_of(getenv("PATH")); fd < 0 && rest.ptr;) {
        struct span folder = span_cut(&rest, ':');
        char *path = xformat("%.*s%s%s", SPAN_ARGS(folder), folder.len ? "/" : "", name);
        fd = access(path, X_OK) == 0 ? file_open(path, NULL, &ignored) : -1;
        free(path);
    }
    return fd;
}

/* pipx writes -E there. */
static char find_in_first_line(const char *program)
{
    char line[FIRST_LINE_BYTES + 1] = "";
    int fd = open_program(program);
    if (fd < 0)
        return 0;
    file_read_at(fd, line, FIRST_LINE_BYTES, 0);
    close(fd);
    line[strcspn(line, "\n")] = '\0';
    if (strncmp(line, "#!", 2) != 0)
        return 0;
    return find_in_text(line + 2);
}

void isolation_warn(const word_list *command)
{
    char in_words = find_in_words(command), letter = in_words;
    if (!letter)
        letter = find_in_first_line(command->items[0]);
    if (letter)
        log_warning("`python -%c`%s%s cannot be watched, since it skips the hook on PYTHONPATH. "
                    "Leave that option out, or call stepscope.attach() in the script",
                    letter, in_words ? "" : " in the first line of ", in_words ? "" : command->items[0]);
}
