/* `p`, `pdb` and `save`, which the paused rank carries out itself. They go straight to its socket, in the
 * private folder of `stepscope run`, so that no server can be asked to run code or to write a file. The other
 * end is clients/python/src/stepscope/debugger/console.py. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/field.h"
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/editor.h"
#include "clients/terminal/signals.h"

struct exchange {
    struct call *call;
    int socket;
    struct buffer received;
    struct buffer unfinished; /* the last line of text, which may be a prompt */
    bool is_sharded;
};

/* Through a descriptor of its folder, since a socket's own path must be short. -1 on failure. */
static int connect_to_rank(struct call *call, const char *rank)
{
    const struct console *console = call->console;
    const json_t *process = json_object_get(console->processes, rank);
    if (!console->mailbox) {
        error_describe(
            &call->err, &BAD_VALUE,
            "this works only at the prompt that `stepscope run` opens, since a server runs no code "
            "and writes no file for a client; `variables` works here");
        return -1;
    }
    struct sockaddr_un address = { AF_UNIX };
    int folder = open(console->mailbox, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s.socket", folder,
             member_as_text(process));
    bool is_connected = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    if (folder >= 0)
        close(folder);
    if (is_connected)
        return fd;
    if (fd >= 0)
        close(fd);
    error_describe(&call->err, &BAD_VALUE, "rank %s is %s", rank,
                   process ? "not at the pause" : "not on this machine");
    return -1;
}

/* If the rank has gone, the next read says so. */
static void send_message(const struct exchange *exchange, json_t *message)
{
    struct buffer line = { 0 };
    text_add_json(&line, message, 0);
    send(exchange->socket, line.data, line.len, MSG_NOSIGNAL);
    buffer_free(&line);
    json_decref(message);
}

/* False at Ctrl-C. */
static bool await_readable(struct console *console, int fd)
{
    struct pollfd waits[] = { { fd, POLLIN }, { signals_descriptor(), POLLIN } };
    for (signals_drain(); !signals_pending(SIGINT) && !console_is_leaving(console); signals_drain())
        if (poll(waits, COUNT_OF(waits), -1) > 0 && waits[0].revents)
            return true;
    return false;
}

/* The caller owns it. NULL with the call's error set. */
static json_t *receive_message(struct exchange *exchange)
{
    struct call *call = exchange->call;
    struct buffer *received = &exchange->received;
    const char *end;
    while (!(end = span_find(buffer_span(received), SPAN("\n")))) {
        if (!await_readable(call->console, exchange->socket)) {
            error_describe(&call->err, &API_INTERRUPTED, "the rank is still at work on it");
            return NULL;
        }
        ssize_t count = read(exchange->socket, buffer_reserve(received, 64 * KIB), 64 * KIB);
        if (count <= 0) {
            error_describe(&call->err, &BAD_VALUE, "the rank has left the pause");
            return NULL;
        }
        received->len += (size_t)count;
    }
    size_t length = (size_t)(end - received->data) + 1;
    json_t *message = json_loadb(received->data, length, 0, NULL);
    buffer_drop_front(received, length);
    return message ? message : json_object();
}

static void take_text(struct exchange *exchange, struct span text)
{
    for (struct span line = span_cut(&text, '\n');; line = span_cut(&text, '\n')) {
        buffer_add(&exchange->unfinished, line);
        if (!text.ptr)
            return;
        text_add(&exchange->call->out, "%s\n", buffer_string(&exchange->unfinished));
        exchange->unfinished.len = 0;
    }
}

static bool await_key(void *console)
{
    return await_readable(console, STDIN_FILENO);
}

static void complete_nothing(void *context, struct span line, struct buffer *insertion,
                             struct buffer *choices)
{
    (void)context, (void)line, (void)insertion, (void)choices;
}

/* Ctrl-C gives the line up, and Ctrl-D ends the input. */
static void read_line(struct exchange *exchange)
{
    struct console *console = exchange->call->console;
    struct buffer prompt = { 0 };
    struct span line;
    enum editor_result result;
    text_print(&exchange->call->out, stdout);
    text_add(&prompt, "%s", buffer_string(&exchange->unfinished));
    exchange->unfinished.len = 0;
    struct editor *editor =
        editor_new(buffer_string(&prompt), (struct editor_hooks){ console, await_key, complete_nothing });
    while ((result = editor_read(editor, &line)) == EDITOR_GIVEN_UP && signals_take(SIGINT))
        puts("^C");
    if (result != EDITOR_LINE)
        putchar('\n');
    send_message(exchange,
                 result == EDITOR_LINE ? json_pack("{so}", "line", field_new_text(line)) : json_object());
    editor_free(editor);
    buffer_free(&prompt);
}

static bool converse(struct exchange *exchange)
{
    for (json_t *message; (message = call_keep(exchange->call, receive_message(exchange)));) {
        take_text(exchange, span_of(member_text(message, "text")));
        exchange->is_sharded |= member_is_true(message, "sharded");
        if (member_is_true(message, "reads"))
            read_line(exchange);
        if (member_exists(message, "error"))
            return error_set(&exchange->call->err, &BAD_VALUE, "%s", member_text(message, "error"));
        if (member_is_true(message, "done"))
            return true;
    }
    return false;
}

/* `is_sharded` may be NULL. */
static bool ask(struct call *call, long long rank, const char *command, const char *text, bool *is_sharded)
{
    struct exchange exchange = { call, connect_to_rank(call, arena_format(&call->arena, "%lld", rank).ptr) };
    if (exchange.socket < 0)
        return false;
    send_message(&exchange, json_pack("{ss,so}", "command", command, "text", field_new_text(span_of(text))));
    bool is_done = converse(&exchange);
    if (exchange.unfinished.len)
        take_text(&exchange, SPAN("\n"));
    if (is_sharded)
        *is_sharded = exchange.is_sharded;
    close(exchange.socket);
    buffer_free(&exchange.received);
    buffer_free(&exchange.unfinished);
    return is_done;
}

static bool print_python(struct call *call)
{
    return ask(call, call->console->rank, "p", call_operand(call, 0), NULL);
}

const struct command PRINT_PYTHON = {
    "p",
    NULL,
    "EXPRESSION",
    "print the value of Python code in the paused rank",
    print_python,
    NEEDS_STOP,
    OPERAND_NONE,
    1,
    1,
    .details =
        "A name is that of the innermost frame that has it; `variables` lists them. The code really runs in "
        "the job.\nOnly at the prompt that `stepscope run` opens.",
};

static bool open_pdb(struct call *call)
{
    return ask(call, call->console->rank, "pdb", "", NULL);
}

const struct command PDB = {
    "pdb",
    NULL,
    "",
    "look around the paused rank with Python's debugger",
    open_pdb,
    NEEDS_STOP,
    .details =
        "It works as after an exception: `up`, `down`, `list` and statements, but no stepping. `continue` "
        "comes back here.\nOnly at the prompt that `stepscope run` opens.",
};

static bool save(struct call *call)
{
    char here[PATH_MAX];
    const char *path = call_path(call, call_operand(call, 0));
    if (path[0] != '/' && !getcwd(here, sizeof here))
        return error_from_errno(&call->err, "find the folder of", path);
    if (path[0] != '/') /* the job may be in another folder */
        path = arena_format(&call->arena, "%s/%s", here, path).ptr;
    bool is_sharded = false;
    if (!ask(call, call->console->rank, "save", path, &is_sharded))
        return false;
    for (long long rank = 0; is_sharded && rank < (long long)remote_rank_count(call->remote); rank++)
        if (rank != call->console->rank && !ask(call, rank, "save", path, NULL))
            return error_set(&call->err, call->err.kind, "the shards are not all saved: %s",
                             call->err.message);
    return true;
}

const struct command SAVE = {
    "save",
    NULL,
    "FILE",
    "write the weights and the optimizer's state, as they are before this update",
    save,
    NEEDS_STOP,
    OPERAND_NONE,
    1,
    1,
    .details =
        "torch.load(FILE) gives \"model\", \"optimizer\" and \"step\". Sharded ranks each write FILE.rankN.\n"
        "Only at the prompt that `stepscope run` opens.",
};
