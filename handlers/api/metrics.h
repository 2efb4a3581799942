/* /metrics, in Prometheus's text format. */
#pragma once

#include "reactor/request.h"

enum outcome serve_metrics(struct request *req);
