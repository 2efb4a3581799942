EXTRA_DIST += packaging/manual.sh packaging/stepscope.1.in packaging/debian \
	packaging/systemd/system/stepscope.service.in packaging/systemd/user/stepscope.service.in \
	clients/python/README.md clients/python/pyproject.toml clients/python/src examples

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
	find $(distdir) \( -name __pycache__ -o -name '*.egg-info' \) -prune -exec rm -rf {} +
.PHONY: dist-without-caches
