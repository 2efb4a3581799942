/* Wires the debugger's sessions to the clock, and to MindInsight's feed. */
#pragma once

#include "handlers/app.h"
#include "server/settings.h"

void sessions_open(struct app *app, const struct settings *settings);
void sessions_close(struct app *app); /* after every request has ended */
