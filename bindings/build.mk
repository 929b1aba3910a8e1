# The header, and the modules that `memtrack run` and `memtrack bench` make importable.
BINDINGS := $(shell find bindings/*/ -type f -not -path '*/__pycache__/*')
all: $(patsubst bindings/%,$(BUILD)/share/memtrack/%,$(BINDINGS)) $(BUILD)/include/memtrack.h

$(BUILD)/share/memtrack/%: bindings/%
	install -D -m 644 $< $@

$(BUILD)/include/memtrack.h: preload/memtrack.h
	install -D -m 644 $< $@
