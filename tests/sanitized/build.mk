# The two commands under ThreadSanitizer, for `make test-sanitized`. Without optimization they build quickly.
SANITIZE_THREADS := -O0 -gline-tables-only -fsanitize=thread -Wno-missing-field-initializers

ifneq ($(filter -fsanitize=thread,$(CFLAGS)),)
GLIB_LOCKS := $(shell grep '^WRAP' tests/sanitized/glib_locks.c | grep -o '\bg_[a-z_]*')
TOOL_LIBS += $(GLIB_LOCKS:%=-Wl,--wrap=%)
$(BUILD)/memtrack $(BUILD)/memtrack-symbolize: $(call objects,tests/sanitized/glib_locks.c)
endif
