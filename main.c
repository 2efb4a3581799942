/* Picks the command. */
#include <stdio.h>

#include "base/log.h"
#include "base/options.h"
#include "clients/terminal/tools.h"
#include "config.h"
#include "server/background.h"
#include "server/serve.h"

/* A command gets its own name as argv[0], and returns the exit status. */
static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *help;
} commands[] = {
    { "serve", serve_command, "run the server in the foreground" },
    { "start", serve_start_command, "run the server in the background" },
    { "stop", background_stop_command, "end a server that start began" },
    { "run", run_command, "run a PyTorch job under the debugger" },
    { "jobs", jobs_command, "list the jobs that were watched" },
    { "show", show_command, "say how a job went, and what was found" },
    { "debug", debug_command, "the terminal debugger, for a live job, a saved step or a dump" },
    { "reproduce", reproduce_command, "run a job's saved step in today's code, to test a fix" },
    { "check", check_command, "say what went wrong first in a dump" },
    { "diff", diff_command, "find where two dumps part" },
    { "explain", explain_command, "say what a kind of finding means, and how to fix or silence it" },
    { "export", export_command, "write logged scalars to CSV and images to files" },
    { "mcp", mcp_command, "let a coding agent read your jobs" },
};

static void print_usage(FILE *out)
{
    fputs("usage: stepscope COMMAND [OPTION...]\n\n"
          "A debugger and dashboard for neural-network training.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].help);
    fputs("\n'stepscope COMMAND --help' lists a command's options.\n", out);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);

    if (strcmp(name, "--version") == 0) {
        puts(PACKAGE_STRING);
        return EXIT_FINE;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return EXIT_FINE;
    }
    if (*name)
        log_error("there is no command '%s'", name);
    print_usage(stderr);
    return EXIT_USAGE;
}
