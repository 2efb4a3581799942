/* From a job's id or name to the server that has it, and to what that knows of it. */
#pragma once

#include "base/options.h"
#include "clients/terminal/service.h"

struct choice {
    const char *server, *workspace, *token_file;
};

/* For a table whose settings begin with a struct choice. */
/* clang-format off */
#define CHOICE_ROWS \
    { "--server", NULL, OPTION_TEXT, offsetof(struct choice, server), "URL|private", NULL, \
      "whose history to read (default: STEPSCOPE_SERVER's, that at port 8080, or this machine's)" }, \
    { "--workspace", NULL, OPTION_TEXT, offsetof(struct choice, workspace), "DIR", NULL, \
      "read the history in this folder, with no server" }, \
    { "--token-file", NULL, OPTION_TEXT, offsetof(struct choice, token_file), "FILE", NULL, \
      "holds the server's token (default: STEPSCOPE_TOKEN)" }
/* clang-format on */

static inline bool choice_open(struct service *service, const struct choice *choice, struct error *err)
{
    return service_for_history(service, choice->server, choice->workspace, choice->token_file, err);
}

/* By its id, or the newest of that name, or with NULL the newest of all. The caller owns it. */
json_t *choice_fetch_job(struct api *api, const char *id_or_name, struct error *err);
