# One non-recursive build. Each folder lists its own files in a local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_builddir) -I$(top_srcdir) $(DEPS_CFLAGS)
# No fused multiply-add: results must not depend on the processor.
AM_CFLAGS = -std=c11 -ffp-contract=off -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-missing-field-initializers $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
LDADD = libstepscope.a $(DEPS_LIBS) -lm

bin_PROGRAMS = stepscope
stepscope_SOURCES = main.c

# Everything but main, so that tests and benchmarks link the code that ships.
noinst_LIBRARIES = libstepscope.a
libstepscope_a_SOURCES =
nodist_libstepscope_a_SOURCES =

EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES)
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md LICENSE README.md docs

include base/local.mk
include proto/local.mk
include reactor/local.mk
include streams/local.mk
include handlers/local.mk
include server/local.mk
include clients/terminal/local.mk
include clients/python/local.mk
include clients/web/local.mk
include packaging/local.mk
include test/local.mk

# The flags that a source file is compiled with, for the linter.
print-cppflags:
	@echo $(DEFS) $(AM_CPPFLAGS) $(CMOCKA_CFLAGS) -isystem $(PYTHON_HEADERS)
.PHONY: print-cppflags
