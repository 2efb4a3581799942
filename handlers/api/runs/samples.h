/* Every step of a tag, and logged images, text and tensors. */
#pragma once

#include "handlers/api/runs/lookup.h"

/* Sends it straight from its file. With no step, it is the last. */
enum outcome samples_send_image(struct request *req, const struct tag *tag, const int64_t *step);
