#pragma once

#include <stddef.h>

/* The memory that this process may use: the least of the machine's, its cgroups' and its own limit. */
size_t ceiling_of_memory(void);
