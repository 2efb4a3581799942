/* Wires the store of runs to what tells it that the disk has changed. */
#pragma once

#include "handlers/app.h"
#include "server/settings.h"

void logs_open(struct app *app, const struct settings *settings);
void logs_close(struct app *app); /* after every request has ended */
