#include "clients/terminal/run/job_name.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { STEM_BYTES = 64 };

static struct span program_of(const word_list *command)
{
    const char *program = command->items[0];
    for (size_t i = command->count; i-- > 1;) /* backwards, so that the first wins */
        if (span_ends_with(span_of(command->items[i]), SPAN(".py")) ||
            strcmp(command->items[i - 1], "-m") == 0)
            program = command->items[i];
    struct span folder, file;
    span_split_last(span_of(program), '/', &folder, &file);
    return file;
}

/* Whole, printable characters. */
static void copy_stem(char stem[static STEM_BYTES], struct span text)
{
    size_t used = 0;
    while (text.len && used + 4 < STEM_BYTES) {
        size_t length = (unsigned char)text.ptr[0] < ' ' ? 0 : span_utf8_length(text);
        struct span character = span_take(&text, MAX(length, 1));
        memcpy(stem + used, length ? character.ptr : "_", character.len);
        used += character.len;
    }
    stem[used] = '\0';
}

static bool is_running(const struct remote *remote, const char *name)
{
    MEMBER_FOREACH (session, remote->sessions, "sessions")
        if (member_is(session, "name", name) && remote_is_active(session))
            return true;
    return false;
}

/* A job takes seconds to say hello. Until then its name is held as an abstract socket's, which leaves no
 * file and is let go however we end. */
static bool claim(struct job_name *name, int port)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "stepscope:%d:%.80s", port, name->text);
    name->claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(name->claim, (struct sockaddr *)&address, sizeof address) == 0 || errno != EADDRINUSE)
        return true;
    close(name->claim);
    return false;
}

void job_name_choose(struct job_name *name, const word_list *command, const struct remote *remote)
{
    char stem[STEM_BYTES];
    copy_stem(stem, program_of(command));
    snprintf(name->text, sizeof name->text, "%s", stem);
    bool is_one_of_many = getenv("SLURM_PROCID") || getenv("OMPI_COMM_WORLD_RANK") || getenv("RANK");
    for (int copy = 2;
         is_running(remote, name->text) || !(is_one_of_many || claim(name, remote->api->endpoint.port));
         copy++)
        snprintf(name->text, sizeof name->text, "%s (%d)", stem, copy);
}
