# What surrounds the programs: packages, shell completion and samples for administrators.

.PHONY: dist deb install-extras uninstall-extras

COMPLETIONS = $(DESTDIR)$(DATADIR)/bash-completion/completions
DOCUMENTS = $(DESTDIR)$(DATADIR)/doc/qdeck
SAMPLE_FILES = $(wildcard testdata/systemd/* testdata/nats-server.conf)
COMMANDS = $(addprefix $(PROGRAM_PREFIX),$(notdir $(TOOLS)))

install: install-extras
uninstall: uninstall-extras

# bash-completion loads the file that has a command's name.
install-extras:
	sed -e 's|@COMMANDS@|$(COMMANDS)|' -e 's|@QDEPTH@|$(PROGRAM_PREFIX)qdepth|' \
		lib/package/completion.bash | install -D -m 644 /dev/stdin "$(COMPLETIONS)/qdeck"
	$(foreach command,$(COMMANDS),ln -sf qdeck "$(COMPLETIONS)/$(command)" &&) true
	install -D -m 644 -t "$(DOCUMENTS)" README.md
	$(foreach file,$(SAMPLE_FILES),sed 's|=/usr/local/bin/|=$(BINDIR)/$(PROGRAM_PREFIX)|' $(file) | \
		install -D -m 644 /dev/stdin "$(DOCUMENTS)/examples/$(notdir $(file))" &&) true

uninstall-extras:
	rm -f $(foreach name,qdeck $(COMMANDS),"$(COMPLETIONS)/$(name)") "$(DOCUMENTS)/README.md" \
		$(foreach name,$(notdir $(SAMPLE_FILES)),"$(DOCUMENTS)/examples/$(name)")
	rmdir "$(DOCUMENTS)/examples" "$(DOCUMENTS)" 2>/dev/null || true

# By name and not by git, so that an archive can be made from an archive.
SOURCES = .ci .clang-format .clang-tidy .gitignore .shellcheckrc Makefile README.md bin lib man \
	test testdata
PACKAGES_DIRECTORY ?= $(BUILD)

dist:
	$(call STEP,TAR,qdeck-$(VERSION).tar.gz) mkdir -p "$(PACKAGES_DIRECTORY)" && \
		tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mode=go=u,go-w \
		--transform 's,^,qdeck-$(VERSION)/,S' \
		--file "$(PACKAGES_DIRECTORY)/qdeck-$(VERSION).tar.gz" $(SOURCES)

deb: | $(AFTER_DEPS)
	@$(MAKE) $(PARALLEL) all
	@MAKE="$(MAKE)" PROGRAM_PREFIX="$(PROGRAM_PREFIX)" lib/package/make-deb $(VERSION) \
		"$(PACKAGES_DIRECTORY)"
