/* The tools that `stepscope mcp` offers to a coding agent. */
#pragma once

#include "clients/terminal/api.h"

/* As MCP lists them. The caller owns the array. */
json_t *toolbox_list(bool may_steer);

const struct tool *toolbox_find(const char *name, bool may_steer); /* or NULL */

/* The answer, which the caller owns; or NULL, if the arguments are wrong or the server has none. */
json_t *toolbox_call(const struct tool *tool, struct api *api, const json_t *arguments, struct error *err);
