# Each C file here is a target for libFuzzer, and without it a test that replays its seeds.

.PHONY: fuzz fuzz-programs
FUZZ_SECONDS = 10
FUZZERS = $(basename $(notdir $(wildcard test/fuzz/*.c)))
FUZZ_FLAGS = -O1 -g -DFUZZING -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

ALL_TESTS += $(wildcard test/fuzz/*.c)

$(BUILD)/test/fuzz/%: $(BUILD)/obj/test/fuzz/%.o $(ARCHIVES)
	$(call STEP,LINK) $(LINK)

fuzz-programs: $(addprefix $(BUILD)/test/fuzz/,$(FUZZERS))
	@:

# A corpus grows from run to run in build/fuzz/corpus, and a failing input is left in build/fuzz.
fuzz: | $(AFTER_DEPS)
	@$(MAKE) $(PARALLEL) BUILD=build/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' \
		LINK_FLAGS=-fsanitize=fuzzer fuzz-programs
	@status=0; for name in $(FUZZERS); do \
		corpus=build/fuzz/corpus/$$name log=build/fuzz/$$name.log; mkdir -p $$corpus; \
		FUZZ_CORPUS=$$corpus build/fuzz/test/fuzz/$$name -max_total_time=$(FUZZ_SECONDS) \
			-timeout=20 -artifact_prefix=build/fuzz/$$name- $$corpus >$$log 2>&1 || \
			{ status=1; grep -av '^#[0-9]' $$log; }; \
		printf '%-12s %s\n' $$name "$$(tail -n 1 $$log)"; \
	done; exit $$status
