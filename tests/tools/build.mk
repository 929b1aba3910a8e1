# Programs through which the end-to-end tests reach the symbolizer's insides.
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

# They are built with the unit tests, and so by `make test`.
unit-tests: $(TEST_TOOLS)

$(TEST_TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBSYMBOLIZER)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
