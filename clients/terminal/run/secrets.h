#pragma once

#include <jansson.h>

#include "base/options.h"

/* The words as a JSON list, with each secret masked as clients/python/src/stepscope/history/secrets.txt says.
 */
json_t *secrets_mask(const word_list *words);
