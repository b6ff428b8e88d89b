# Sources, tests and manual pages are found by wildcard: adding one needs no change here.
#
#   make            the tools and the libraries, in build/
#   make deps       install the packages that the named goals need (alone: all of them)
#   make demo       a short tour, in a scratch queue manager
#   make test       every test, plain and under the sanitizers; see test/README.md
#   make samples    run the outside files in the folder SAMPLES=...
#   make bench      speed beside floors and peers; see test/bench/README.md
#   make fuzz       each parser under libFuzzer; FUZZ_SECONDS=... and FUZZERS=... choose
#   make lint       format, warnings, static analysis and structure; FILES=... chooses
#   make format     lay out the C sources; FILES=... chooses
#   make install    into $(DESTDIR)$(PREFIX); SETGID=group shares it; make uninstall reverses it
#   make dist deb   a source archive and a Debian package, in build/
#
# PROGRAM_PREFIX=mq- installs qsub as mq-qsub, and so on, since batch schedulers have that name too.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

CFLAGS ?= -O2 -g
AWK ?= awk
PKG_CONFIG ?= pkg-config
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
JOBS ?= $(shell nproc)

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all deps demo test samples test-programs plain sanitize lint lint-checks format install uninstall \
	clean FORCE

# ---- Flags ----

VERSION := $(shell sed -n 's/.*define QD_VERSION "\(.*\)"/\1/p' lib/qdeck.h)
SONAME = libqdeck.so.$(firstword $(subst ., ,$(VERSION)))

# These are loaded with dlopen, so only their headers are needed.  pkg-config is asked once, by the
# first recipe that needs the answer, because `make deps` may have yet to install it.
PACKAGES = zlib json-c sqlite3
PACKAGE_FLAGS = $(eval PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(shell \
	$(PKG_CONFIG) --cflags $(PACKAGES))))$(PACKAGE_FLAGS)

# All but one feature builds without each of these.  WITHOUT='libcurl libnats' leaves some out.
FIND_OPTIONAL = CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' WITHOUT='$(WITHOUT)' lib/find-optional
OPTIONAL_FLAGS = $(eval OPTIONAL_FLAGS := $(shell $(FIND_OPTIONAL) flags))$(OPTIONAL_FLAGS)

WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wno-format-nonliteral \
	-Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla $(if $(WERROR),-Werror)
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Ilib -I$(BUILD)/include \
	$(PACKAGE_FLAGS) $(OPTIONAL_FLAGS) $(CPPFLAGS)

# A section for each function lets a tool leave out all that it does not call, and start sooner.
CODE_FLAGS = -pthread -fPIC -fvisibility=hidden -fno-semantic-interposition \
	-ffunction-sections -fdata-sections $(CFLAGS)
LINK_FLAGS = -Wl,--gc-sections,--as-needed,-O1 $(LDFLAGS)
SYSTEM_LIBRARIES = -pthread -ldl

ifdef SANITIZE
BUILD = build/sanitize
CODE_FLAGS += -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# As shared libraries GCC's two runtimes do not both obey log_path, on which test/run relies.
LINK_FLAGS += $(if $(findstring clang,$(shell $(CC) --version)),,-static-libasan -static-libubsan)
else
BUILD = build
endif

COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CODE_FLAGS) -MMD -MP -c
LINK = $(CC) $(CODE_FLAGS) $(LINK_FLAGS) -o $@ $(filter %.o %.a,$^) $(SYSTEM_LIBRARIES) $(LDLIBS)

# One short line for each step; V=1 shows the commands.
STEP = @mkdir -p $(@D); $(if $(V),set -x;,printf '  %-6s %s\n' $(1) $(or $(2),$@);)

# A make that uses every core, unless the caller has chosen a number.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) --output-sync=target

# With deps among the goals everything else waits for it, even under -j.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))

# ---- Build ----

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

CLI_OBJECTS = $(call objects,$(wildcard lib/cli/*.c))
LIBRARY_OBJECTS = $(call objects,$(filter-out lib/cli/% lib/mqi/%,$(wildcard lib/*/*.c)))
ARCHIVES = $(BUILD)/libqdeck-cli.a $(BUILD)/libqdeck.a
TOOLS = $(patsubst bin/%.c,$(BUILD)/bin/%,$(wildcard bin/*.c))
HEADERS = $(wildcard lib/*.h)
MANUALS = $(wildcard man/*.[1-8])

all: $(TOOLS) $(BUILD)/libqdeck.a $(BUILD)/libqdeck.so

# A directory under lib/ with other needs has a rules.mk, which may add headers to GENERATED.
-include $(wildcard lib/*/rules.mk)

# This changes when an optional library comes or goes, and then everything is built again.
# Otherwise nothing is written, so a finished build can be installed by several makes at once.
$(BUILD)/left-out: FORCE | $(AFTER_DEPS)
	@test -f $@ && $(FIND_OPTIONAL) missing | cmp -s - $@ || \
		{ mkdir -p $(@D) && $(FIND_OPTIONAL) missing | tee $@; }

$(BUILD)/obj/%.o: %.c Makefile $(BUILD)/left-out | $(GENERATED) $(AFTER_DEPS)
	$(call STEP,CC,$<) $(COMPILE) -o $@ $<

# The directories are prerequisites so that a deleted source leaves its library.
$(BUILD)/libqdeck.a $(BUILD)/libqdeck.so: $(LIBRARY_OBJECTS) $(wildcard lib/*/)
$(BUILD)/libqdeck-cli.a: $(CLI_OBJECTS) $(wildcard lib/cli/)

$(ARCHIVES):
	$(call STEP,AR) rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/libqdeck.so:
	$(call STEP,LINK) $(LINK) -shared -Wl,-soname,$(SONAME),--no-undefined
	@ln -sf $(@F) $(@D)/$(SONAME)

$(BUILD)/bin/%: $(BUILD)/obj/bin/%.o $(ARCHIVES)
	$(call STEP,LINK) $(LINK)

clean:
	rm -rf build

deps:
	@test/install-packages $(filter-out deps,$(MAKECMDGOALS))

demo: | $(AFTER_DEPS)
	@$(MAKE) $(PARALLEL) all
	@PATH="$(CURDIR)/$(BUILD)/bin:$$PATH" testdata/demo

# ---- Install ----

tool_path = "$(DESTDIR)$(BINDIR)/$(PROGRAM_PREFIX)$(notdir $(1))"
manual_name = $(if $(filter %.1,$(1)),$(PROGRAM_PREFIX))$(notdir $(1))
manual_path = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(call manual_name,$(1))"

# With SETGID=group these let in users who are outside the group; see qdeck-authority(7).
MESSAGE_TOOLS = $(filter $(addprefix %/,qbrowse qdepth qget qmove qpub qput qreplay qrequest qsub \
	qwork),$(TOOLS))
tool_mode = $(if $(and $(SETGID),$(filter $(1),$(MESSAGE_TOOLS))),-g "$(SETGID)" -m 2755,-m 755)

install: all
	$(foreach tool,$(TOOLS),install -D $(call tool_mode,$(tool)) $(tool) $(call tool_path,$(tool)) &&) true
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" $(HEADERS)
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/libqdeck.a
	install -m 644 $(BUILD)/libqdeck.so "$(DESTDIR)$(LIBDIR)/libqdeck.so.$(VERSION)"
	ln -sf libqdeck.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libqdeck.so"
	sed -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' -e 's|@LIBRARIES@|$(SYSTEM_LIBRARIES)|' lib/qdeck.pc.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/qdeck.pc"
	$(foreach page,$(MANUALS),install -D -m 644 $(page) $(call manual_path,$(page)) &&) true

uninstall:
	rm -f $(foreach tool,$(TOOLS),$(call tool_path,$(tool))) \
		$(foreach header,$(notdir $(HEADERS)),"$(DESTDIR)$(INCLUDEDIR)/$(header)") \
		$(foreach file,libqdeck.a libqdeck.so $(SONAME) libqdeck.so.$(VERSION) \
			pkgconfig/qdeck.pc,"$(DESTDIR)$(LIBDIR)/$(file)") \
		$(foreach page,$(MANUALS),$(call manual_path,$(page)))

# ---- Test ----

# A test is a bats file, or a C file that stands for the program $(BUILD)/ITS/NAME.  A directory
# under test/ with other needs has a rules.mk, which may add to ALL_TESTS.
ALL_TESTS = $(wildcard test/*.bats test/unit/*.c)
-include $(wildcard test/*/rules.mk)
TESTS = $(ALL_TESTS)
PASSES = plain sanitize

$(BUILD)/test/unit/%: $(BUILD)/obj/test/unit/%.o $(ARCHIVES)
	$(call STEP,LINK) $(LINK)

test-programs: $(TOOLS) $(patsubst %.c,$(BUILD)/%,$(filter %.c,$(TESTS)))
	@:

plain: all test-programs

sanitize: | $(AFTER_DEPS)
	@$(MAKE) SANITIZE=1 test-programs

test: | $(AFTER_DEPS)
	@$(MAKE) $(PARALLEL) $(PASSES)
	@JOBS=$(JOBS) PASSES="$(PASSES)" test/run $(TESTS)

samples: | $(AFTER_DEPS)
	@test -d "$(SAMPLES)" || { echo 'usage: make samples SAMPLES=FOLDER' >&2; false; }
	@$(MAKE) test SAMPLES="$(abspath $(SAMPLES))" PASSES=plain \
		TESTS="$(wildcard test/samples/*.bats)"

# ---- Lint ----

# Each file that passes leaves a stamp, so only what has changed is checked again.
FILES = $(shell find bin lib man test testdata .ci -type f 2>/dev/null)
C_FILES = $(filter %.c %.h,$(FILES))
SHELL_FILES = $(filter %.bats %.bash,$(FILES)) $(shell grep -slE '^#!.*\b(ba)?sh$$' $(FILES) /dev/null)
stamps = $(patsubst %,build/lint/%.$(1),$(2))

lint: | $(AFTER_DEPS)
	@$(MAKE) $(PARALLEL) --keep-going WERROR=1 lint-checks

lint-checks: $(FILES) $(call stamps,tidy,$(filter %.c,$(FILES))) $(call stamps,layout,$(C_FILES)) \
	$(call stamps,shell,$(SHELL_FILES)) $(call stamps,manual,$(filter $(MANUALS),$(FILES))) \
	$(call stamps,passed,$(filter test/lint/%.bats,$(FILES)))
	@echo 'lint: clean'

build/lint/%.o: % Makefile test/lint/symbols | $(GENERATED)
	$(call STEP,WARN,$<) $(COMPILE) -g0 -O0 -o $@ $< && test/lint/symbols $< $@

# How far the analyser follows each function.  Its own default, 225000, takes five times as long.
ANALYSER_STEPS = 25000
TIDY_FLAGS = -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_STEPS)

# By way of the object, this depends on every header that the file includes.
build/lint/%.tidy: % build/lint/%.o .clang-tidy
	$(call STEP,TIDY,$<) $(CLANG_TIDY) --quiet $< -- $(SOURCE_FLAGS) $(TIDY_FLAGS) && touch $@

build/lint/%.layout: % .clang-format test/lint/layers
	@mkdir -p $(@D)
	@$(CLANG_FORMAT) --dry-run --Werror $< && test/lint/layers $< && touch $@

build/lint/%.shell: % .shellcheckrc $(wildcard test/*.bash)
	$(call STEP,SHELL,$<) shellcheck $< && touch $@

# The base level would look for each cross-referenced page among those installed.
build/lint/%.manual: %
	$(call STEP,MANDOC,$<) mandoc -Tlint -Wwarning $< && touch $@

# The checks have tests of their own.  They run here so that `make test` needs no lint tools.
build/lint/%.passed: % Makefile .clang-tidy .clang-format .shellcheckrc $(wildcard test/lint/*)
	$(call STEP,BATS,$<) bats --tap $< >$@ || { cat $@; false; }

format: | $(AFTER_DEPS)
	$(CLANG_FORMAT) -i $(C_FILES)

-include $(shell find $(BUILD)/obj build/lint -name '*.d' 2>/dev/null)
