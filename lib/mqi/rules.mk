# The MQI: headers made from the table, and libmqm, which holds its own hidden copy of libqdeck.

OBJCOPY ?= objcopy

MQI_TABLE = $(wildcard lib/mqi/table/*.txt)
MQI_INCLUDE = $(BUILD)/include/mqi
MQI_HEADERS = $(patsubst lib/mqi/generate/%.in,$(MQI_INCLUDE)/%,$(wildcard lib/mqi/generate/cmq*.h.in))
MQI_OBJECTS = $(call objects,$(wildcard lib/mqi/*.c))
MQI_ARCHIVE = $(BUILD)/mqi/libmqm.a
MQI_COPYBOOKS = $(BUILD)/mqi/cobol/CMQV.cpy $(BUILD)/mqi/cobol-native/CMQV.cpy

# $(call from_table,WRITER) is the start of an awk command, and table_files its last prerequisites.
from_table = LC_ALL=C $(AWK) -f lib/mqi/generate/read.awk -f lib/mqi/generate/$(1).awk
table_files = $(MQI_TABLE) lib/mqi/generate/read.awk lib/mqi/generate/$(1).awk | $(AFTER_DEPS)
FILL_IN = $(call STEP,TABLE) $(call from_table,c) -v template=$< $(MQI_TABLE) >$@

# The table's offsets are those of 64-bit programs.
ifneq ($(shell getconf LONG_BIT 2>/dev/null),32)
all: mqi
install: install-mqi
endif

.PHONY: mqi install-mqi uninstall-mqi
mqi: $(BUILD)/mqi/libmqm.so $(BUILD)/mqi/libmqmcb.so $(MQI_COPYBOOKS)

GENERATED += $(MQI_HEADERS) $(BUILD)/include/qdeck-reasons.h $(BUILD)/include/mq_constants.h
HEADERS += $(BUILD)/include/qdeck-reasons.h
SOURCE_FLAGS += -I$(MQI_INCLUDE)

$(MQI_INCLUDE)/%.h: lib/mqi/generate/%.h.in $(call table_files,c)
	$(FILL_IN)

$(BUILD)/include/%.h: lib/mqi/generate/%.h.in $(call table_files,c)
	$(FILL_IN)

$(BUILD)/mqi/%.c: lib/mqi/generate/%.c.in $(call table_files,c)
	$(FILL_IN)

$(BUILD)/mqi/%.o: $(BUILD)/mqi/%.c $(MQI_HEADERS)
	$(call STEP,CC,$<) $(COMPILE) -o $@ $<

# For tests, which link it statically to reach libqdeck too.
$(MQI_ARCHIVE): $(MQI_OBJECTS) $(BUILD)/mqi/layout.o lib/mqi/
	$(call STEP,AR) rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

# The name has no version because MQ's has none.  A call from one verb to another stays inside, and
# the library stays loaded for the sake of threads that have yet to end.
MQI_SHARED = -shared -Wl,-soname,$(@F),--exclude-libs,ALL,-Bsymbolic,-z,nodelete,--no-undefined

# MQ's threaded and client libraries are links to the one, so that a process has one set of handles.
other_names = $(foreach name,$(1),ln -sf $(@F) $(@D)/lib$(name).so &&) true

$(BUILD)/mqi/libmqm.so: $(MQI_OBJECTS) $(BUILD)/mqi/layout.o $(BUILD)/libqdeck.a lib/mqi/
	$(call STEP,LINK) $(LINK) $(MQI_SHARED) && $(call other_names,mqm_r mqic mqic_r)

# ---- COBOL ----

# One folder for each byte order of BINARY items; only MQENC-NATIVE differs.
$(BUILD)/mqi/cobol/CMQV.cpy: ENCODING = MQENC_NORMAL
$(BUILD)/mqi/cobol-native/CMQV.cpy: ENCODING = MQENC_NATIVE
$(MQI_COPYBOOKS): $(call table_files,copybooks)
	$(call STEP,TABLE,$(@D)) rm -f $(@D)/*.cpy && \
		$(call from_table,copybooks) -v folder=$(@D) -v encoding=$(ENCODING) $(MQI_TABLE)

$(BUILD)/mqi/entries.c: $(call table_files,entries)
	$(call STEP,TABLE) $(call from_table,entries) $(MQI_TABLE) >$@

$(BUILD)/mqi/renames: $(call table_files,renames)
	$(call STEP,TABLE) $(call from_table,renames) $(MQI_TABLE) >$@

$(BUILD)/mqi/entries.o: lib/mqi/cobol/call.h

# COBOL's entry points have the names of the C verbs that they call.  So they are compiled under
# other names, and then both are renamed, which link-time optimisation would undo.
$(MQI_OBJECTS) $(BUILD)/mqi/entries.o: CODE_FLAGS += -fno-lto

$(BUILD)/mqi/renamed/%: $(BUILD)/mqi/% $(BUILD)/mqi/renames
	$(call STEP,RENAME) $(OBJCOPY) --redefine-syms=$(BUILD)/mqi/renames $< $@

$(BUILD)/mqi/libmqmcb.so: $(BUILD)/mqi/renamed/entries.o $(call objects,lib/mqi/cobol/call.c) \
		$(BUILD)/mqi/renamed/libmqm.a $(BUILD)/libqdeck.a
	$(if $(filter -DQD_HAVE_LIBCOB,$(OPTIONAL_FLAGS)),$(LINK_COBOL),@rm -f $(@D)/libmq*cb*.so)

LINK_COBOL = $(call STEP,LINK) $(LINK) $(MQI_SHARED) -lcob && \
	$(call other_names,mqmcb_r mqicb mqicb_r)

# ---- Install ----

# No compiler or loader looks here unasked, so a real MQ is never shadowed.
MQI_LIBDIR = $(LIBDIR)/qdeck-mqi
MQI_INCLUDEDIR = $(INCLUDEDIR)/qdeck-mqi

uninstall: uninstall-mqi

install-mqi: mqi
	install -D -m 644 -t "$(DESTDIR)$(MQI_INCLUDEDIR)" $(MQI_HEADERS) lib/mqi/qdeck-mqi.h
	for order in cobol cobol-native; do \
		install -D -m 644 -t "$(DESTDIR)$(MQI_INCLUDEDIR)/$$order" $(BUILD)/mqi/$$order/*.cpy \
		|| exit; done
	install -d -m 755 "$(DESTDIR)$(MQI_LIBDIR)"
	for file in $(BUILD)/mqi/libmq*.so; do \
		if [ -L $$file ]; then ln -sf $$(readlink $$file) "$(DESTDIR)$(MQI_LIBDIR)/$${file##*/}"; \
		else install -m 644 $$file "$(DESTDIR)$(MQI_LIBDIR)"; fi || exit; done
	sed -e 's|@LIBDIR@|$(MQI_LIBDIR)|' -e 's|@INCLUDEDIR@|$(MQI_INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' lib/mqi/qdeck-mqi.pc.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/qdeck-mqi.pc"

uninstall-mqi:
	rm -f "$(DESTDIR)$(LIBDIR)/pkgconfig/qdeck-mqi.pc" "$(DESTDIR)$(MQI_LIBDIR)"/libmq*.so \
		$(foreach files,$(notdir $(MQI_HEADERS)) qdeck-mqi.h cobol*/CMQ*.cpy,\
			"$(DESTDIR)$(MQI_INCLUDEDIR)"/$(files))
	rmdir "$(DESTDIR)$(MQI_LIBDIR)" "$(DESTDIR)$(MQI_INCLUDEDIR)"/cobol* \
		"$(DESTDIR)$(MQI_INCLUDEDIR)" 2>/dev/null || true
