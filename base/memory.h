/* Small allocations succeed or abort. Those whose size a peer chooses go through a budget first. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/outcome.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define container_of(pointer, type, member) ((type *)(void *)((char *)(pointer) - (offsetof(type, member))))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *memory_or_abort(void *memory);
NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL PRINTF_LIKE(1, 2) char *xformat(const char *format, ...);

/* For a process that lives long: large blocks get mappings of their own, which go back when freed. */
void memory_prefer_mappings(void);

/* Hands freed heap back to the system. Call it after dropping something large. */
void memory_trim(void);
