#include "handlers/settings.h"

#include <limits.h>
#include <sys/stat.h>

#define FIELD(name) offsetof(struct settings, name)

/* clang-format off */
static const struct option_row rows[] = {
    { "--logdir", "--summary-base-dir", OPTION_TEXT, FIELD(logdir), "DIR", ".",
      "the folder of runs, dumps and profiles" },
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
      "where tags, remarks and watchpoints are kept (default: ~/.local/state/stepscope)" },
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

static bool complete_logdir(struct settings *settings, struct error *err)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(settings->logdir, real) || stat(real, &status) != 0)
        return error_from_errno(err, "open the log folder", settings->logdir);
    if (!S_ISDIR(status.st_mode))
        return error_set(err, &BAD_VALUE, "the log folder %s is not a folder", settings->logdir);
    settings->logdir = arena_copy(&settings->arena, span_of(real)).ptr;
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

static const char *default_workspace(struct arena *arena)
{
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state_home && state_home[0] == '/')
        return arena_format(arena, "%s/stepscope", state_home).ptr;
    return arena_format(arena, "%s/.local/state/stepscope", home ? home : "").ptr;
}

bool settings_complete(struct settings *settings, struct error *err)
{
    if (!settings->workspace)
        settings->workspace = default_workspace(&settings->arena);
    return complete_logdir(settings, err) && complete_prefix(settings, err);
}

void settings_free(struct settings *settings)
{
    arena_release(&settings->arena);
}
