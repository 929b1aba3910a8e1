# libFuzzer targets, under ASan and UBSan. `make fuzz` builds them into $(BUILD)/fuzz; scripts/fuzz runs them.
# clang warns about partial initializers inside designated ones, which are meant.
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all \
	-Wno-missing-field-initializers
FUZZ_CFLAGS := $(SANITIZE) -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
# See scratch.h.
FUZZ_LDFLAGS := -Wl,--wrap=source_open,--wrap=open_regular,--wrap=g_file_get_contents

.PHONY: fuzz fuzzers
fuzz:
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' fuzzers

fuzzers: $(FUZZERS) $(BUILD)/write_seeds

$(FUZZERS): $(BUILD)/%: $(call objects,tests/fuzz/%.c tests/fuzz/scratch.c) $(LIBSYMBOLIZER)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $(FUZZ_LDFLAGS) -o $@ $(filter %.o,$^) $(LIBSYMBOLIZER) $(TOOL_LIBS)

$(BUILD)/fuzz_run $(BUILD)/fuzz_checkpoint: $(call objects,tests/fuzz/run_script.c)
$(BUILD)/fuzz_bench: $(call objects,$(filter-out %/main.c,$(call sources,runner)))

$(BUILD)/write_seeds: $(call objects,tests/fuzz/write_seeds.c) $(LIBSYMBOLIZER)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
