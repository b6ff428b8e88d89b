# The crash simulation; see README.md here.

.PHONY: torture torture-crashes
CRASH_STATES = 1000000

TORTURE_TESTS = $(patsubst %,test/torture/%.c,simulator promises resources syncs)
TORTURE_PARTS = $(filter-out $(TORTURE_TESTS) test/torture/torture.c,$(wildcard test/torture/*.c))

# They take longest, and would keep one core waiting for the other if they came last.
ALL_TESTS := $(TORTURE_TESTS) $(ALL_TESTS)

# The store is compiled again, unchanged, so that it can be preempted in any basic block and so that
# every caller of a sync is on the stack.  The codecs share nothing, and would be most of the blocks.
TORTURE_CODECS = $(patsubst %,lib/store/%.c,checksum files frame journal messages operation)
TORTURE_BASE = $(filter-out %/os.c,$(wildcard lib/base/*.c))
TORTURE_STORE = $(patsubst %.c,$(BUILD)/obj/%.preemptible.o,\
	$(filter-out $(TORTURE_CODECS),$(wildcard lib/store/*.c)))

$(BUILD)/obj/%.preemptible.o: %.c Makefile | $(GENERATED) $(AFTER_DEPS)
	$(call STEP,CC,$@) $(COMPILE) -g -fsanitize-coverage=trace-pc -fno-optimize-sibling-calls -o $@ $<

# The simulation defines the whole seam, and so stands in for os.c.
$(BUILD)/test/torture/%: $(BUILD)/obj/test/torture/%.o $(TORTURE_STORE) \
		$(call objects,$(TORTURE_PARTS) $(TORTURE_CODECS) $(TORTURE_BASE))
	$(call STEP,LINK) $(LINK) -pie

torture: torture-crashes

torture-crashes: | $(AFTER_DEPS)
	@$(MAKE) $(PARALLEL) $(BUILD)/test/torture/torture
	$(BUILD)/test/torture/torture -j $(JOBS) -n $(CRASH_STATES)
