#include "server/serve.h"

#include <unistd.h>

#include "base/log.h"
#include "handlers/api/page.h"
#include "handlers/mindinsight/routes.h"
#include "handlers/rpc/service.h"
#include "reactor/grpc.h"
#include "reactor/systemd.h"
#include "server/background.h"
#include "server/logs.h"
#include "server/sessions.h"
#include "streams/debugger/admission.h"
#include "streams/jobs/mirror.h"
#include "streams/profiler/store.h"

struct server {
    struct app app;
    struct settings settings;
    struct http_settings http;
    struct grpc_settings grpc;
    struct store profiles;
    struct mirror mirror;
};

/* Takes the socket from systemd if it passed one. -1 on failure. */
static int open_port(struct settings *settings, const char *name, int position, int64_t port,
                     struct address *address, struct error *err)
{
    int fd = systemd_socket(name, position);
    if (fd < 0 && (fd = listener_bind(settings->host, (int)port, err)) < 0) {
        error_set(err, err->kind, "%s; --%sport chooses another", err->message, position ? "debugger-" : "");
        return -1;
    }
    *address = address_of_socket(fd);
    if (settings_admit_address(settings, address, err))
        return fd;
    close(fd);
    return -1;
}

static bool open_ports(struct server *server, struct error *err)
{
    struct app *app = &server->app;
    struct settings *settings = &server->settings;

    /* An eighth of the descriptors are for files. Neither port can take all the rest from the other. */
    size_t descriptors = listener_raise_descriptor_limit(), together = descriptors / 8 * 7;
    size_t for_http = MIN((size_t)settings->max_connections, descriptors / 8 * 5);
    server->grpc = (struct grpc_settings){ { MIN(MAX_RANKS_OF_ALL_JOBS, descriptors / 32 * 27), together },
                                           &settings->access,
                                           &DEBUGGER_SERVICE,
                                           app };
    server->http =
        (struct http_settings){ settings->url_path_prefix, { for_http, together }, &settings->access };

    int fd = open_port(settings, "http", 0, settings->port, &app->http_address, err);
    if (fd < 0)
        return false;
    app->http = http_new(app->loop, fd, &server->http);
    if (!settings->enable_debugger)
        return true;
    if ((fd = open_port(settings, "debugger", 1, settings->debugger_port, &app->debugger_address, err)) < 0)
        return false;
    app->grpc = grpc_new(app->loop, fd, &server->grpc);
    server->grpc.limit.others = &http_stats(app->http)->connections;
    server->http.limit.others = &grpc_stats(app->grpc)->connections;
    return true;
}

static bool open_app(struct server *server, struct error *err)
{
    const struct settings *settings = &server->settings;
    struct app *app = &server->app;
    *app = (struct app){ NULL, /* see logs_open */
                         settings->workspace,
                         settings->url_path_prefix,
                         settings->ui_dir,
                         settings->follow_links,
                         (size_t)settings->max_graph_nodes,
                         (size_t)settings->max_offline_sessions,
                         &settings->access,
                         .mirror = &server->mirror,
                         .profiles = &server->profiles };
    if (!(app->loop = loop_new(err)) || !open_ports(server, err))
        return false;
    mirror_open(app->mirror, settings->history, loop_scheduler(app->loop));
    sessions_open(app, settings);
    logs_open(app, settings);
    mindinsight_routes_add(app);
    api_routes_add(app);
    return true;
}

/* Where a client on this machine finds a port. */
static struct address_text reachable(struct address address)
{
    uint16_t port = address.port;
    if (address_is_any(&address))
        address_parse(SPAN("127.0.0.1"), &address);
    address.port = port;
    return address_with_port(&address);
}

/* Programs that start a server read this line. */
static void announce(const struct app *app)
{
    printf("Serving http://%s%s/", reachable(app->http_address).text, app->url_path_prefix);
    if (app->grpc)
        printf(" with the debugger on %s", reachable(app->debugger_address).text);
    printf("\n");
    fflush(stdout);
}

static void read_stdin(void *loop)
{
    char ignored[256];
    if (read(STDIN_FILENO, ignored, sizeof ignored) <= 0)
        loop_stop(loop);
}

static void run(struct server *server)
{
    struct loop *loop = server->app.loop;
    struct alarm *stdin_closed = NULL;
    if (server->settings.exit_with_stdin) {
        stdin_closed = alarm_for_descriptor(loop, "standard input", STDIN_FILENO, READABLE, read_stdin, loop);
        alarm_arm(stdin_closed);
    }
    struct alarm *watchdog = systemd_watchdog_start(loop);
    systemd_notify("READY=1");
    loop_run(loop);
    systemd_notify("STOPPING=1");
    alarm_free(watchdog);
    alarm_free(stdin_closed);
}

static int serve(int argc, char **argv, bool in_background)
{
    struct server server = { 0 };
    struct app *app = &server.app;
    struct error err;
    struct option_table options = SERVE_OPTIONS;
    if (in_background) {
        options.usage = "start [OPTION...]";
        options.about = "Runs the server in the background, with the options of 'stepscope serve'.";
    }
    options_parse_or_exit(&options, argc, argv, &server.settings, NULL);
    if (in_background)
        background_fork();

    memory_prefer_mappings();
    bool ok = settings_complete(&server.settings, &err) && page_check_folder(server.settings.ui_dir, &err) &&
              open_app(&server, &err);
    if (ok)
        announce(app);
    if ((ok = ok && (!in_background || background_detach(app, &err))))
        run(&server);
    else
        log_error("%s", err.message);

    http_free(app->http);
    grpc_free(app->grpc);
    if (app->runs) {
        store_clear(&server.profiles);
        logs_close(app);
        sessions_close(app);
        mirror_close(app->mirror);
    }
    loop_free(app->loop);
    settings_free(&server.settings);
    return ok ? EXIT_FINE : EXIT_FAILED;
}

int serve_command(int argc, char **argv)
{
    return serve(argc, argv, false);
}

int serve_start_command(int argc, char **argv)
{
    return serve(argc, argv, true);
}
