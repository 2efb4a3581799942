#include "clients/terminal/service.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "clients/terminal/member.h"
#include "reactor/access.h"
#include "reactor/peer.h"
#include "streams/jobs/history.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool fetch_info(struct service *service, struct error *err)
{
    struct api *api = &service->api;
    json_decref(service->info);
    service->info = api_get(api, err, "/api/v1/info");
    if (member_exists(service->info, "version"))
        return true;
    if (!service->info && api->status != 404)
        return false;
    return error_set(err, &API_UNREACHABLE, "what answers at http://%s%s/ is not a stepscope server",
                     api->endpoint.authority, api->endpoint.prefix);
}

bool service_connect(struct service *service, const char *url, const char *token_file, struct error *err)
{
    *service = (struct service){ .api.socket = -1 };
    struct api *api = &service->api;
    const char *port = variable("STEPSCOPE_PORT");
    char local[64];
    snprintf(local, sizeof local, "http://127.0.0.1:%s", port ? port : "8080");
    url = url ? url : variable("STEPSCOPE_SERVER");
    if (!api_init(api, url ? url : local, token_file, err))
        return false;
    api->must_be_own = !url;
    struct api configured = *api;
    api->patience = SERVICE_PROBE_SECONDS;
    if (!url) /* any program of ours may be there, so it sees the token only once it has asked in our way */
        api->token[0] = '\0';
    bool found = fetch_info(service, err), wants_token = !url && api->status == 401 && *api->code;
    api_disconnect(api);
    *api = configured;
    return wants_token ? fetch_info(service, err) : found;
}

/* It gets a process group of its own, so that Ctrl-C spares it. */
static int spawn_self(pid_t *pid, const char *const *argv, int input, int output)
{
    char program[PATH_MAX]; /* by its real name, which is then the name that ps shows */
    if (!realpath("/proc/self/exe", program))
        strcpy(program, "/proc/self/exe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int failure = posix_spawn(pid, program, &actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Closes `output`. */
static bool read_banner(struct service *service, int output, struct error *err)
{
    char banner[1024] = "", url[sizeof banner];
    FILE *stream = memory_or_abort(fdopen(output, "r"));
    bool started = fgets(banner, sizeof banner, stream) && sscanf(banner, "Serving %1023s", url) == 1;
    fclose(stream);
    if (!started)
        return error_set(err, &API_UNREACHABLE, "the private server did not start");
    return endpoint_parse(&service->api.endpoint, url, err);
}

/* Where the kernel cannot tell our user from others, a token must. */
static bool choose_token(struct service *service, const char *token_file, struct error *err)
{
    struct api *api = &service->api;
    if (!api_init(api, "127.0.0.1", token_file ? token_file : variable("STEPSCOPE_TOKEN_FILE"), err))
        return false;
    api->must_be_own = peer_can_be_known();
    if (!*api->token && !api->must_be_own)
        strcpy(api->token, access_make_token().text);
    if (!*api->token)
        return true;
    service->token_file = xformat("%s/token", service->scratch);
    return file_replace(service->token_file, span_of(api->token), err);
}

struct private_server {
    const char *logdir, *token_file; /* each may be NULL */
    bool has_debugger, follows_links;
};

static bool start_private(struct service *service, struct private_server wanted, struct error *err)
{
    *service = (struct service){ .api.socket = -1 };
    const char *scratch = service_scratch(service, err);
    if (!scratch || !choose_token(service, wanted.token_file, err))
        return false;
    /* clang-format off */
    const char *argv[] = {
        "stepscope", "serve", "--host", "127.0.0.1", "--port", "0", "--debugger-port", "0",
        "--enable-debugger", wanted.has_debugger ? "true" : "false", "--exit-with-stdin",
        "--log-level", "warning", "--allow-anyone-without-a-token=false", "--make-token=false",
        "--logdir", wanted.logdir ? wanted.logdir : scratch, "--workspace", scratch, "--reload-interval", "0",
        wanted.follows_links ? "--follow-links=true" : "--follow-links=false",
        service->token_file ? "--token-file" : NULL, service->token_file, NULL,
    };
    /* clang-format on */
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0)
        return error_from_errno(err, "start", "a private server");
    int failure = spawn_self(&service->pid, argv, input[0], output[1]);
    close(input[0]);
    close(output[1]);
    if (failure) {
        close(input[1]);
        close(output[0]);
        service->pid = 0;
        return error_set(err, &INTERNAL_FAULT, "cannot start a private server: %s", strerror(failure));
    }
    service->lifeline = input[1];
    return read_banner(service, output[0], err) && fetch_info(service, err);
}

bool service_start(struct service *service, const char *logdir, struct error *err)
{
    return start_private(service, (struct private_server){ logdir }, err);
}

bool service_for_job(struct service *service, const char *wish, const char *token_file, struct error *err)
{
    wish = wish ? wish : variable("STEPSCOPE_SERVER");
    if (!wish || strcmp(wish, "private") != 0) {
        bool connected = service_connect(service, wish, token_file, err);
        if (connected && member_exists(service->info, "debugger"))
            return true;
        if (wish && (connected || err->kind != &API_UNREACHABLE))
            return connected &&
                   error_set(err, &API_REFUSED, "the server at %s has its debugger port off", wish);
        if (wish)
            log_warning("%s; a private one watches this job", err->message);
        service_close(service);
    }
    return start_private(service, (struct private_server){ .token_file = token_file, .has_debugger = true },
                         err);
}

bool service_is_near(const struct service *service)
{
    char host[HOST_NAME_MAX + 1] = ""; /* a tunnel of ours may lead to another machine */
    gethostname(host, HOST_NAME_MAX);
    return member_is(json_object_get(service->info, "history"), "host", host) &&
           peer_is_own_user(service->api.socket);
}

void service_show_history(struct service *service, const char *folder)
{
    char *link = xformat("%s/history", service->scratch);
    if (symlink(folder, link) != 0)
        log_warning("cannot make %s, so the page will show no jobs: %s", link, strerror(errno));
    free(link);
}

bool service_for_history(struct service *service, const char *wish, const char *workspace,
                         const char *token_file, struct error *err)
{
    bool is_named = wish || variable("STEPSCOPE_SERVER");
    bool is_local = workspace || (!wish && variable("STEPSCOPE_WORKSPACE"));
    wish = wish ? wish : variable("STEPSCOPE_SERVER");
    if (!is_local && (!wish || strcmp(wish, "private") != 0)) {
        if (service_connect(service, wish, token_file, err) && member_exists(service->info, "history"))
            return true;
        if (is_named && err->kind && err->kind != &API_UNREACHABLE)
            return false;
        if (is_named)
            log_warning("the server at %s shows no history, so this machine's is used", wish);
        service_close(service);
    }
    struct arena scratch = { 0 };
    struct history history;
    bool ok = history_open(&history, &scratch, workspace, NULL, err) && service_start(service, NULL, err);
    if (ok)
        service_show_history(service, history.folder);
    arena_release(&scratch);
    return ok;
}

/* `path` is below the server's folder, and starts with a slash. */
static bool open_session(struct service *service, const char *path, char id[static SESSION_ID_SIZE],
                         struct error *err)
{
    json_t *request = json_pack("{ss+}", "dump", ".", path);
    json_t *reply = api_post(&service->api, request, err, "/api/v1/sessions");
    if (!reply)
        return false;
    snprintf(id, SESSION_ID_SIZE, "%s", member_text(reply, "id"));
    json_decref(reply);
    return true;
}

static bool open_through_link(struct service *service, const char *folder, size_t number,
                              char id[static SESSION_ID_SIZE], struct error *err)
{
    char real[PATH_MAX], *link = xformat("%s/dump%zu", service->scratch, number);
    bool ok = (realpath(folder, real) && symlink(real, link) == 0) ||
              error_from_errno(err, "open the dump", folder);
    if (ok && !(ok = open_session(service, strrchr(link, '/'), id, err)))
        error_set(err, err->kind, "%s: %s", folder, err->message);
    free(link);
    return ok;
}

bool service_start_with_dumps(struct service *service, const char *const *folders, size_t count,
                              char ids[][SESSION_ID_SIZE], struct error *err)
{
    bool ok = start_private(service, (struct private_server){ .follows_links = true }, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = open_through_link(service, folders[i], i + 1, ids[i], err);
    return ok;
}

const char *service_scratch(struct service *service, struct error *err)
{
    if (service->scratch)
        return service->scratch;
    const char *parent = variable("TMPDIR") ? variable("TMPDIR") : "/tmp";
    char *template = xformat("%s/stepscope-XXXXXX", parent);
    service->scratch = mkdtemp(template) ? realpath(template, NULL) : NULL;
    if (!service->scratch)
        error_from_errno(err, "make a folder in", parent);
    free(template);
    return service->scratch;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void service_close(struct service *service)
{
    api_disconnect(&service->api);
    json_decref(service->info);
    if (service->pid) {
        /* A stopped server would never see the pipe close. Sent any later, the signal could cancel the stop
         * with which a leak checker begins, and hang it. */
        kill(service->pid, SIGCONT);
        close(service->lifeline);
        waitpid(service->pid, NULL, 0);
    }
    if (service->scratch)
        nftw(service->scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(service->scratch);
    free(service->token_file);
    *service = (struct service){ .api.socket = -1 };
}
