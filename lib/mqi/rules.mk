# The MQI: headers made from the table, and libmqm, which holds its own hidden copy of libqdeck.

MQI_TABLE = $(wildcard lib/mqi/table/*.txt)
MQI_INCLUDE = $(BUILD)/include/mqi
MQI_HEADERS = $(patsubst lib/mqi/generate/%.in,$(MQI_INCLUDE)/%,$(wildcard lib/mqi/generate/cmq*.h.in))
MQI_OBJECTS = $(call objects,$(wildcard lib/mqi/*.c))
MQI_ARCHIVE = $(BUILD)/mqi/libmqm.a

# $(call from_table,WRITER) is the start of an awk command, and table_files all that it depends on.
from_table = LC_ALL=C $(AWK) -f lib/mqi/generate/read.awk -f lib/mqi/generate/$(1).awk
table_files = $(MQI_TABLE) lib/mqi/generate/read.awk lib/mqi/generate/$(1).awk
FILL_IN = $(call STEP,TABLE) $(call from_table,c) -v template=$< $(MQI_TABLE) >$@

# The table's offsets are those of 64-bit programs.
ifeq ($(shell getconf LONG_BIT),64)
all: mqi
endif

.PHONY: mqi
mqi: $(BUILD)/mqi/libmqm.so $(BUILD)/mqi/libmqm_r.so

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

# The name has no version because MQ's has none.  A call from one verb to another stays inside.
MQI_SHARED = -shared -Wl,-soname,$(@F),--exclude-libs,ALL,-Bsymbolic,--no-undefined

$(BUILD)/mqi/libmqm.so: $(MQI_OBJECTS) $(BUILD)/mqi/layout.o $(BUILD)/libqdeck.a lib/mqi/
	$(call STEP,LINK) $(LINK) $(MQI_SHARED)

# One library serves threaded programs too, so that a process has one set of handles.
$(BUILD)/mqi/%_r.so: $(BUILD)/mqi/%.so
	@ln -sf $(<F) $@
