# The HTTP server that tests start; see ../http.bash.

$(BUILD)/test/http/server: $(call objects,$(wildcard test/http/*.c)) $(BUILD)/libqdeck.a
	$(call STEP,LINK) $(LINK) -lssl -lcrypto

test-programs: $(BUILD)/test/http/server
BENCH_PROGRAMS += $(BUILD)/test/http/server

.PHONY: torture-dispatch
torture: torture-dispatch

torture-dispatch: all $(BUILD)/test/http/server
	DISPATCH_KILLS=500 bats test/qdispatch-outages.bats -f 'killed again and again'
