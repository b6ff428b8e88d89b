# The library that qcapture preloads into programs.  It is never built with the sanitizers, since
# those programs are not.

.PHONY: install-capture uninstall-capture

# From the directory above the tools, both here and once installed; launch.c looks there.
PRELOAD_PLACE = lib/qdeck/libqdeck-capture.so
PRELOAD_SOURCES = $(wildcard lib/capture/preload/*.c) lib/capture/ring.c lib/base/os.c
PRELOAD_INSTALLED = $(DESTDIR)$(dir $(BINDIR:/=))$(PRELOAD_PLACE)

$(BUILD)/bin/qcapture: | $(BUILD)/$(PRELOAD_PLACE)

$(BUILD)/obj/preload/%.o: %.c Makefile $(BUILD)/left-out | $(BUILD)/include/qdeck-reasons.h
	$(call STEP,CC,$<) $(COMPILE) -fno-sanitize=all -o $@ $<

$(BUILD)/$(PRELOAD_PLACE): $(patsubst %.c,$(BUILD)/obj/preload/%.o,$(PRELOAD_SOURCES)) \
		lib/capture/preload/exports
	$(call STEP,LINK) $(LINK) -fno-sanitize=all -shared \
		-Wl,--version-script=lib/capture/preload/exports,--no-undefined

install: install-capture
uninstall: uninstall-capture

install-capture: $(BUILD)/$(PRELOAD_PLACE)
	install -D -m 644 $< "$(PRELOAD_INSTALLED)"

uninstall-capture:
	rm -f "$(PRELOAD_INSTALLED)"
	rmdir "$$(dirname "$(PRELOAD_INSTALLED)")" 2>/dev/null || true
