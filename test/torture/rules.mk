# The crash simulation; see README.md here.

TORTURE_SEAM = $(patsubst %,test/torture/%.c,disk machine power seam_files seam_memory trace)

ALL_TESTS += test/torture/simulator.c

$(BUILD)/test/torture/simulator: $(call objects,test/torture/simulator.c $(TORTURE_SEAM))
	$(call STEP,LINK) $(LINK)
