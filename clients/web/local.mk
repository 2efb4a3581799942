# The page becomes one C file. A release tarball carries that file as prebuilt.c, so it builds without
# Node.js; remove prebuilt.c there to build the page from its sources.
web_dir = $(srcdir)/clients/web
web_tools = clients/web/build.mjs clients/web/install.sh clients/web/.npmrc \
	clients/web/package.json clients/web/package-lock.json clients/web/tsconfig.json

EXTRA_DIST += $(web_tools) clients/web/src clients/web/README.md
nodist_libstepscope_a_SOURCES += clients/web/bundle.c
CLEANFILES += clients/web/bundle.c

clients/web/bundle.c: $(web_tools) $(shell find $(web_dir)/src -type f)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	if test -f $(web_dir)/prebuilt.c; then cat $(web_dir)/prebuilt.c >$@; \
	else $(web_dir)/install.sh && node $(web_dir)/build.mjs $@; fi

dist-hook: dist-page
dist-page: clients/web/bundle.c
	cp clients/web/bundle.c $(distdir)/clients/web/prebuilt.c
.PHONY: dist-page
