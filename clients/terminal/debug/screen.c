#include "clients/terminal/debug/screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "clients/terminal/signals.h"
#include "clients/terminal/text.h"

enum { DEFAULT_COLUMNS = 100, FEWEST_COLUMNS = 20, CONTROL_D = 4 };

static struct winsize screen_size(void)
{
    struct winsize size = { 0 };
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size;
}

size_t screen_columns(void)
{
    int64_t columns = screen_size().ws_col;
    if (!columns && !span_to_int(span_of(getenv("COLUMNS")), &columns))
        columns = DEFAULT_COLUMNS;
    return (size_t)MIN(MAX(columns, FEWEST_COLUMNS), UINT16_MAX);
}

bool screen_has_unicode(void)
{
    static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
    struct span locale = { 0 };
    for (size_t i = 0; i < COUNT_OF(variables) && !locale.len; i++)
        locale = span_of(getenv(variables[i]));
    return span_find_nocase(locale, SPAN("utf-8")) || span_find_nocase(locale, SPAN("utf8"));
}

/* A signal or the end of the input reads as q. */
static char read_key(void)
{
    char key = 'q';
    while (!signals_pending(SIGINT) && !signals_pending(SIGTERM) && !signals_pending(SIGHUP)) {
        struct pollfd waits[] = { { STDIN_FILENO, POLLIN }, { signals_descriptor(), POLLIN } };
        if (poll(waits, COUNT_OF(waits), -1) > 0 && waits[0].revents)
            return read(STDIN_FILENO, &key, 1) == 1 && key != CONTROL_D ? key : 'q';
        signals_drain();
    }
    return key;
}

/* How many more rows the reader wants. */
static size_t ask_for_more(size_t page)
{
    struct termios before = { 0 }, by_key;
    tcgetattr(STDIN_FILENO, &before);
    by_key = before;
    by_key.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    by_key.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &by_key);
    struct buffer out = { 0 };
    text_styled(&out, STYLE_MARKED, "--More-- Space: page, Enter: line, a: all, q: stop");
    size_t width = text_width(buffer_span(&out));
    text_print(&out, stdout);
    char key = read_key();
    tcsetattr(STDIN_FILENO, TCSANOW, &before);
    printf("\r%*s\r", (int)width, "");
    return key == 'q' ? 0 : key == 'a' ? SIZE_MAX : key == '\n' || key == '\r' ? 1 : page;
}

bool screen_page(struct buffer *text)
{
    struct winsize size = screen_size();
    if (size.ws_row < 3 || !size.ws_col)
        return text_print(text, stdout);
    size_t page = size.ws_row - 1u, room = page;
    bool printed = true;
    for (struct span rest = buffer_span(text); rest.len && printed;) {
        struct buffer screenful = { 0 };
        while (rest.len && room) {
            struct span line = span_cut(&rest, '\n');
            room -= MIN(room, MAX((text_width(line) + size.ws_col - 1) / size.ws_col, 1));
            buffer_add(&screenful, line);
            buffer_add_byte(&screenful, '\n');
        }
        printed = text_print(&screenful, stdout);
        if (rest.len && !(room = ask_for_more(page)))
            break;
    }
    buffer_free(text);
    return printed;
}
