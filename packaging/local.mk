EXTRA_DIST += packaging/manual.sh packaging/stepscope.1.in packaging/debian \
	packaging/systemd/system/stepscope.service.in packaging/systemd/user/stepscope.service.in examples

EXTRA_DIST += pyproject.toml packaging/wheel/hook.py packaging/wheel/manylinux.sh packaging/wheel/notices.txt

# The wheel's command has libedit linked in, and a library that is bundled anew by the wheel's own Python.
# packaging/wheel/hook.py sets these two.
WHEEL_LIBS = $(DEPS_LIBS)
WHEEL_LINK_FLAGS =
EXTRA_PROGRAMS += packaging/wheel/stepscope
packaging_wheel_stepscope_SOURCES = main.c clients/terminal/debug/libedit.c
nodist_packaging_wheel_stepscope_SOURCES = packaging/wheel/bundle.c
packaging_wheel_stepscope_CPPFLAGS = $(AM_CPPFLAGS) -DLIBEDIT_IS_LINKED
packaging_wheel_stepscope_LDFLAGS = $(AM_LDFLAGS) -s -Wl,-z,relro,-z,now $(WHEEL_LINK_FLAGS)
packaging_wheel_stepscope_LDADD = libstepscope.a $(WHEEL_LIBS) -lm
CLEANFILES += packaging/wheel/bundle.c packaging/wheel/stepscope$(EXEEXT)

packaging/wheel/bundle.c:
	$(AM_V_GEN)$(BUNDLE_LIBRARY)

wheel-command: $(BUILT_SOURCES)
	rm -f packaging/wheel/bundle.c
	$(MAKE) $(AM_MAKEFLAGS) packaging/wheel/stepscope$(EXEEXT)
.PHONY: wheel-command

nodist_man1_MANS = packaging/stepscope.1
CLEANFILES += packaging/stepscope.1

packaging/stepscope.1: packaging/manual.sh packaging/stepscope.1.in stepscope$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(srcdir)/packaging/manual.sh ./stepscope$(EXEEXT) $(srcdir)/packaging/stepscope.1.in >$@.part && mv $@.part $@

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = packaging/completion/stepscope
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = packaging/completion/_stepscope

systemunitdir = $(prefix)/lib/systemd/system
userunitdir = $(prefix)/lib/systemd/user
dist_systemunit_DATA = packaging/systemd/stepscope.socket
dist_userunit_DATA = packaging/systemd/stepscope.socket
systemunit_DATA = packaging/systemd/system/stepscope.service
userunit_DATA = packaging/systemd/user/stepscope.service
CLEANFILES += $(systemunit_DATA) $(userunit_DATA)

packaging/systemd/%.service: packaging/systemd/%.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|@bindir[@]|$(bindir)|' $< >$@

dist-hook: dist-without-caches
dist-without-caches:
	find $(distdir) \( -name __pycache__ -o -name '*.egg-info' -o -name '*.so' \) -prune -exec rm -rf {} +
.PHONY: dist-without-caches
