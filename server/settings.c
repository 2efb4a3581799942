#include "server/settings.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "reactor/peer.h"

enum { SHORTEST_TOKEN = 16, LONGEST_TOKEN = 1024 };

#define FIELD(name) offsetof(struct settings, name)

/* clang-format off */
static const struct option_row rows[] = {
    { "--logdir", "--summary-base-dir", OPTION_LIST, FIELD(logdirs), "DIR", NULL,
      "a folder of runs, dumps and profiles; it may be repeated (default: .)" },
    { "--host", NULL, OPTION_TEXT, FIELD(host), "ADDRESS", "127.0.0.1",
      "the address to listen on" },
    { "--port", NULL, OPTION_INT, FIELD(port), "PORT", "8080",
      "the HTTP port; 0 picks a free one", 0, 65535 },
    { "--debugger-port", NULL, OPTION_INT, FIELD(debugger_port), "PORT", "50051",
      "the gRPC port for jobs; 0 picks a free one", 0, 65535 },
    { "--enable-debugger", NULL, OPTION_FLAG, FIELD(enable_debugger), "true|false", "true",
      "whether jobs may connect" },
    { "--url-path-prefix", NULL, OPTION_TEXT, FIELD(url_path_prefix), "/PATH", "",
      "serve everything below this path" },
    { "--workspace", NULL, OPTION_TEXT, FIELD(workspace), "DIR", NULL,
      "where jobs, tags, remarks and watchpoints are kept (default: ~/.local/state/stepscope)" },
    { "--history-size", NULL, OPTION_TEXT, FIELD(history_size), "SIZE", NULL, HISTORY_SIZE_HELP },
    { "--reload-interval", NULL, OPTION_INT, FIELD(reload_interval), "SECONDS", "3",
      "how often the folder is scanned; 0 scans it once", 0, INT32_MAX },
    { "--follow-links", NULL, OPTION_FLAG, FIELD(follow_links), NULL, NULL,
      "follow symbolic links, even out of the folder" },
    { "--ui-dir", NULL, OPTION_TEXT, FIELD(ui_dir), "DIR", NULL,
      "serve this folder's page instead of the built-in one" },
    { "--tensor-cache-size", NULL, OPTION_INT, FIELD(tensor_cache_mib), "MIB", "4096",
      "memory for the tensor values of live jobs", 1, INT32_MAX },
    { "--offline-debugger-mem-limit", NULL, OPTION_INT, FIELD(offline_memory_mib), "MIB", "16384",
      "memory for the tensor values of dumps", 1, INT32_MAX },
    { "--max-offline-debugger-session-num", NULL, OPTION_INT, FIELD(max_offline_sessions), "N", "16",
      "how many dumps may be open", 1, 1024 },
    { "--max-graph-node-size", NULL, OPTION_INT, FIELD(max_graph_nodes), "N", "2000000",
      "the most nodes in a job's graphs", 1, 100000000 },
    { "--token-file", NULL, OPTION_TEXT, FIELD(token_file), "FILE", NULL,
      "admit whoever has the token in this file (default: only the server's own user)" },
    { "--make-token", NULL, OPTION_FLAG, FIELD(make_token), NULL, NULL,
      "put a new token in that file if it does not exist" },
    { "--allow-anyone-without-a-token", NULL, OPTION_FLAG, FIELD(access.admits_anyone), NULL, NULL,
      "admit every user and every machine, with no token at all" },
    { "--allow-job-from", NULL, OPTION_LIST, FIELD(trusted_jobs), "ADDRESS[/BITS],...", NULL,
      "jobs there need no token, which MindSpore cannot send" },
    { "--allow-host", NULL, OPTION_LIST, FIELD(allowed_hosts), "NAME,...", NULL,
      "further names of this server, such as a reverse proxy's" },
    { "--max-connections", NULL, OPTION_INT, FIELD(max_connections), "N", "16384",
      "the most HTTP connections at once", 1, 1000000 },
    { "--log-level", NULL, OPTION_CHOICE, FIELD(log_level), "error|warning|info|debug", "info",
      "how much to log" },
    { "--exit-with-stdin", NULL, OPTION_FLAG, FIELD(exit_with_stdin), NULL, NULL,
      "stop when the pipe on standard input closes" },
};
/* clang-format on */

const struct option_table SERVE_OPTIONS = {
    .usage = "serve [OPTION...]",
    .about = "Runs the server in the foreground: the web page, the HTTP API and the debugger port.",
    .rows = rows,
    .count = COUNT_OF(rows),
    .from_environment = true,
};

static bool is_from_environment(const char *word)
{
    return word == getenv("STEPSCOPE_LOGDIR") || word == getenv("STEPSCOPE_SUMMARY_BASE_DIR");
}

static bool complete_logdirs(struct settings *settings, struct error *err)
{
    word_list *logdirs = &settings->logdirs;
    while (logdirs->count > 1 && is_from_environment(logdirs->items[0])) /* the command line outranks it */
        VECTOR_REMOVE(logdirs, 0);
    if (!logdirs->count)
        VECTOR_PUSH(logdirs, ".");
    VECTOR_FOREACH (logdir, logdirs) {
        char real[PATH_MAX];
        struct stat status;
        if (!realpath(*logdir, real) || stat(real, &status) != 0)
            return error_from_errno(err, "open the log folder", *logdir);
        if (!S_ISDIR(status.st_mode))
            return error_set(err, &BAD_VALUE, "the log folder %s is not a folder", *logdir);
        *logdir = arena_copy(&settings->arena, span_of(real)).ptr;
    }
    return true;
}

static bool complete_prefix(struct settings *settings, struct error *err)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~/";
    const char *text = settings->url_path_prefix;
    if (text[strspn(text, allowed)] || strstr(text, "//"))
        return error_set(err, &BAD_VALUE, "--url-path-prefix takes letters, digits and -._~ between slashes");
    struct span prefix = span_of(text);
    span_skip(&prefix, SPAN("/"));
    prefix.len -= span_ends_with(prefix, SPAN("/"));
    settings->url_path_prefix =
        prefix.len ? arena_format(&settings->arena, "/%.*s", SPAN_ARGS(prefix)).ptr : "";
    return true;
}

static bool is_token(struct span text)
{
    for (size_t i = 0; i < text.len; i++) /* what a cookie can hold */
        if (text.ptr[i] <= ' ' || text.ptr[i] > '~' || strchr("\",;\\", text.ptr[i]))
            return false;
    return text.len >= SHORTEST_TOKEN;
}

static bool read_token(struct settings *settings, struct error *err)
{
    const char *path = settings->token_file;
    if (settings->make_token && access(path, F_OK) != 0 &&
        !file_replace(path, arena_format(&settings->arena, "%s\n", access_make_token().text), err))
        return false;
    struct buffer content = { 0 };
    bool ok = file_read_all(path, LONGEST_TOKEN, &content, err);
    settings->access.token = span_trim(span_without_mark(arena_take(&settings->arena, &content)));

    struct stat status;
    if (ok && stat(path, &status) == 0 && status.st_mode & S_IROTH)
        log_warning("everyone on this machine can read the token in %s", path);
    return ok && (is_token(settings->access.token) ||
                  error_set(err, &BAD_VALUE,
                            "%s must hold one word of at least %d letters, digits or signs other than \",;\\",
                            path, SHORTEST_TOKEN));
}

static bool complete_access(struct settings *settings, struct error *err)
{
    struct access *access = &settings->access;
    VECTOR_FOREACH (word, &settings->allowed_hosts)
        for (struct span rest = span_of(*word); rest.ptr;)
            VECTOR_PUSH(&access->hosts, span_trim(span_cut(&rest, ',')));
    VECTOR_FOREACH (word, &settings->trusted_jobs) {
        for (struct span rest = span_of(*word); rest.ptr;) {
            struct span text = span_trim(span_cut(&rest, ','));
            if (!address_parse_network(text, VECTOR_ADD(&access->trusted_jobs)))
                return error_set(err, &BAD_VALUE, "--allow-job-from takes addresses or networks, not '%.*s'",
                                 SPAN_ARGS(text));
        }
    }
    if (settings->token_file)
        return read_token(settings, err);
    if (settings->make_token)
        return error_set(err, &BAD_VALUE, "--make-token needs --token-file, the file to put it in");
    return access->admits_anyone || peer_can_be_known() ||
           error_set(err, &BAD_VALUE,
                     "this system does not say which user has connected (it has no sock_diag), so the server "
                     "needs a token: give --token-file FILE --make-token");
}

bool settings_complete(struct settings *settings, struct error *err)
{
    static const enum log_level levels[] = { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO,
                                             LOG_LEVEL_DEBUG };
    log_set_level(levels[settings->log_level]);
    if (!settings->workspace)
        settings->workspace = history_default_workspace(&settings->arena);
    return complete_logdirs(settings, err) && complete_prefix(settings, err) &&
           complete_access(settings, err) &&
           history_open(&settings->history, &settings->arena, settings->workspace, settings->history_size,
                        err);
}

bool settings_admit_address(struct settings *settings, const struct address *address, struct error *err)
{
    struct access *access = &settings->access;
    if (address_is_loopback(address) || access->is_public)
        return true;
    if (!access->token.len && !access->admits_anyone)
        return error_set(
            err, &BAD_VALUE,
            "other machines can reach %s, and could read your data and stop your jobs: give --token-file, "
            "or --allow-anyone-without-a-token if you mean that",
            address_host(address).text);
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, HOST_NAME_MAX);
    VECTOR_PUSH(&access->hosts, arena_copy(&settings->arena, span_of(name)));
    VECTOR_PUSH(&access->hosts, span_of(settings->host));
    access->is_public = true;
    return true;
}

void settings_free(struct settings *settings)
{
    access_free(&settings->access);
    VECTOR_FREE(&settings->logdirs);
    VECTOR_FREE(&settings->allowed_hosts);
    VECTOR_FREE(&settings->trusted_jobs);
    arena_release(&settings->arena);
}
