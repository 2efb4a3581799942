#include "streams/jobs/history.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *history_default_workspace(struct arena *arena)
{
    const char *state_home = variable("XDG_STATE_HOME"), *home = variable("HOME");
    if (variable("STEPSCOPE_WORKSPACE"))
        return variable("STEPSCOPE_WORKSPACE");
    if (state_home && state_home[0] == '/')
        return arena_format(arena, "%s/stepscope", state_home).ptr;
    return arena_format(arena, "%s/.local/state/stepscope", home ? home : "").ptr;
}

bool history_parse_size(const char *text, uint64_t *size, struct error *err)
{
    static const char units[] = "BKMGT";
    struct span rest = span_of(text), digits = span_take(&rest, strspn(text, "0123456789."));
    rest = span_trim(rest);
    const char *unit = strchr(units, rest.len ? toupper((unsigned char)*span_take(&rest, 1).ptr) : 'M');
    double number;
    if (!unit || !span_to_double(digits, &number) ||
        (number *= (double)(1ULL << 10 * (unit - units))) > 1e18 ||
        !(!rest.len ||
          (unit > units && (span_equal_nocase(rest, SPAN("B")) || span_equal_nocase(rest, SPAN("iB"))))))
        return error_set(err, &BAD_VALUE, "--history-size takes a size like 500M or 2G, not '%s'", text);
    *size = (uint64_t)number;
    return true;
}

static uint64_t read_kept_size(struct arena *arena, const char *folder)
{
    struct buffer text = { 0 };
    struct error ignored;
    int64_t size = 0;
    if (file_read_all(arena_format(arena, "%s/size", folder).ptr, KIB, &text, &ignored))
        span_to_int(span_trim(buffer_span(&text)), &size);
    buffer_free(&text);
    return (uint64_t)MAX(size, 0);
}

bool history_open(struct history *history, struct arena *arena, const char *workspace, const char *size,
                  struct error *err)
{
    char here[PATH_MAX] = "";
    workspace = workspace ? workspace : history_default_workspace(arena);
    size = size ? size : variable("STEPSCOPE_HISTORY_SIZE");
    if (workspace[0] != '/' && !getcwd(here, sizeof here))
        return error_from_errno(err, "find the folder of", workspace);
    history->folder = arena_format(arena, "%s%s%s/history", here, *here ? "/" : "", workspace).ptr;
    history->is_size_given = size;
    if (size)
        return history_parse_size(size, &history->size, err);
    uint64_t kept = read_kept_size(arena, history->folder);
    history->size = MAX(GIB, kept);
    return true;
}

void history_keep_size(const struct history *history)
{
    struct arena scratch = { 0 };
    struct error ignored;
    if (history->is_size_given && history->size != read_kept_size(&scratch, history->folder))
        file_replace_at_once(arena_format(&scratch, "%s/size", history->folder).ptr,
                             arena_format(&scratch, "%" PRIu64 "\n", history->size), &ignored);
    arena_release(&scratch);
}

bool history_is_id(struct span text)
{
    bool fits = text.len == JOB_ID_SIZE - 1;
    for (size_t i = 0; fits && i < text.len; i++)
        fits = i == 8 || i == 15 ? text.ptr[i] == '-' : isxdigit((unsigned char)text.ptr[i]);
    return fits;
}

void history_make_id(char id[static JOB_ID_SIZE])
{
    struct timespec now;
    struct tm parts;
    unsigned random;
    clock_gettime(CLOCK_REALTIME, &now);
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = (unsigned)getpid();
    size_t length = strftime(id, JOB_ID_SIZE, "%Y%m%d-%H%M%S-", gmtime_r(&now.tv_sec, &parts));
    snprintf(id + length, JOB_ID_SIZE - length, "%03u%03x", (unsigned)(now.tv_nsec / 1000000) % 1000,
             random & 0xfff);
}
