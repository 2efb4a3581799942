# The library becomes one C file, so that `run` can bring it to any environment.
EXTRA_DIST += clients/python/README.md clients/python/bundle.py clients/python/pyproject.toml clients/python/src
nodist_libstepscope_a_SOURCES += clients/python/bundle.c
CLEANFILES += clients/python/bundle.c
BUNDLE_LIBRARY = $(MKDIR_P) $(@D) && "$(PYTHON)" $(srcdir)/clients/python/bundle.py $@

clients/python/bundle.c: clients/python/bundle.py $(shell find $(srcdir)/clients/python/src/stepscope ! -type d ! -name '*.pyc')
	$(AM_V_GEN)$(BUNDLE_LIBRARY)
