/* Pictures of a tensor, drawn with characters. */
#pragma once

#include "clients/terminal/debug/call.h"

enum { HISTOGRAM_BINS = 20 };

/* `tensor` is a reply of the tensor route. */
void plot_histogram(struct buffer *out, const json_t *tensor);

/* Fetches and draws the values of `expression`, whose summary is `tensor`. */
bool plot_heat_map(struct call *call, const char *expression, const json_t *tensor);
