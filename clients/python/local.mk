# The library becomes one C file, so that `run` can bring it to any environment.
EXTRA_DIST += clients/python/README.md clients/python/bundle.py clients/python/pyproject.toml clients/python/src
nodist_libstepscope_a_SOURCES += clients/python/bundle.c
CLEANFILES += clients/python/bundle.c $(SPEEDUPS)
BUNDLE_LIBRARY = $(MKDIR_P) $(@D) && "$(PYTHON)" $(srcdir)/clients/python/bundle.py $@ $(SPEEDUPS)

clients/python/bundle.c: clients/python/bundle.py $(SPEEDUPS) \
		$(shell find $(srcdir)/clients/python/src/stepscope ! -type d ! -name '*.pyc' ! -name '*.so')
	$(AM_V_GEN)$(BUNDLE_LIBRARY)

SPEEDUPS_FILES = $(addprefix $(srcdir)/clients/python/speedups/,log.c memory.c object.h speedups.c speedups.h stack.c)
EXTRA_DIST += $(SPEEDUPS_FILES)
if HAVE_PYTHON_HEADERS
SPEEDUPS = clients/python/_speedups.abi3.so
endif

# It loads into the job's Python on any machine, so it takes none of the CFLAGS, such as those of a sanitizer.
clients/python/_speedups.abi3.so: $(SPEEDUPS_FILES)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -I$(top_srcdir) -isystem "$(PYTHON_HEADERS)" $(AM_CFLAGS) -O3 -fno-math-errno \
		-shared -fPIC -fvisibility=hidden -s -Wl,-z,relro,-z,now -o $@ $(filter %.c,$(SPEEDUPS_FILES))
