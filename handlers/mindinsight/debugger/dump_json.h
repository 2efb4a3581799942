/* What MindInsight's routes say of a dump alone. */
#pragma once

#include "reactor/request.h"
#include "streams/dumps/player.h"

/* Each entry of the rank table, dumped or not, and then any further rank. */
void dump_json_devices(struct buffer *out, const char *key, const struct dump *dump);

enum outcome dump_json_graph_runs(struct request *req, const struct dump_rank *rank);
