# The benchmark; see README.md here.

.PHONY: bench

BENCH_TIMER = $(patsubst %,test/bench/%.c,timer commands loops qdeck floor sqlite server)
BENCH_PROGRAMS = $(BUILD)/test/bench/timer $(BUILD)/test/bench/append

$(BUILD)/test/bench/timer: $(call objects,$(BENCH_TIMER)) $(BUILD)/libqdeck.a
	$(call STEP,LINK) $(LINK) -lsqlite3

$(BUILD)/test/bench/append: $(call objects,test/bench/append.c)
	$(call STEP,LINK) $(LINK)

BENCH_PROGRAMS += $(BUILD)/test/bench/jetstream
$(BUILD)/test/bench/jetstream: $(call objects,test/bench/jetstream.c)
	$(call STEP,LINK) $(LINK) -lnats

bench: | $(AFTER_DEPS)
	@$(MAKE) $(PARALLEL) all $(BENCH_PROGRAMS)
	@PATH="$(CURDIR)/$(BUILD)/bin:$(CURDIR)/$(BUILD)/test/bench:$$PATH" test/bench/run $(ROWS)
