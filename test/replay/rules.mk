# The history reader runs in the simulated machine of test/torture, which stands in for os.c.

ALL_TESTS += test/replay/model.c

$(BUILD)/test/replay/model: $(call objects,test/replay/model.c \
		$(patsubst %,test/torture/%.c,disk machine power seam_files seam_memory trace)) \
		$(BUILD)/libqdeck.a
	$(call STEP,LINK) $(LINK)
