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

BENCH_PROGRAMS += $(BUILD)/test/bench/mqi
$(BUILD)/test/bench/mqi: $(call objects,test/bench/mqi.c) $(BUILD)/libqdeck.a $(BUILD)/mqi/libmqm.so
	$(call STEP,LINK) $(LINK) -L$(BUILD)/mqi -lmqm '-Wl,-rpath,$$ORIGIN/../../mqi'

bench: | $(AFTER_DEPS)
	@$(MAKE) $(PARALLEL) all $(BENCH_PROGRAMS)
	@PATH="$(CURDIR)/$(BUILD)/bin:$(CURDIR)/$(BUILD)/test/bench:$$PATH" test/bench/run $(ROWS)
