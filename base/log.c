#include "base/log.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 1024 };

static enum log_level threshold = LOG_LEVEL_INFO;

void log_set_level(enum log_level most_verbose)
{
    threshold = most_verbose;
}

/* systemd names the journal's stream by device and inode; a child may have inherited the variable alone. */
static bool stderr_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];
    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, ours) == 0;
}

void log_write(enum log_level level, const char *format, ...)
{
    static const char *const labels[] = {
        [LOG_LEVEL_ERROR] = "error: ",
        [LOG_LEVEL_WARNING] = "warning: ",
        [LOG_LEVEL_INFO] = "",
        [LOG_LEVEL_DEBUG] = "debug: ",
    };
    if (level > threshold)
        return;

    char message[MESSAGE_BYTES], line[4 * MESSAGE_BYTES + 32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    int length =
        stderr_is_journal() ? sprintf(line, "<%d>", level) : sprintf(line, "stepscope: %s", labels[level]);
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        bool is_c1_control = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;
        c += is_c1_control;
        if (is_c1_control || *c < ' ' || *c == 0x7f)
            length += sprintf(line + length, "\\x%02x", *c);
        else
            line[length++] = (char)*c;
    }
    line[length++] = '\n';
    fwrite(line, 1, (size_t)length, stderr);
}
