# `make` builds into $(BUILD). CI adds WERROR=1.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

MSGPACK := $(shell $(PKG_CONFIG) --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)
PACKAGES := glib-2.0 libdw libelf libunwind-generic libzstd liblzma jansson $(MSGPACK)
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
TOOL_LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -lm -pthread

BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD) -Wall -Wextra $(if $(WERROR),-Werror) $(PACKAGE_CFLAGS)
COMPILE = $(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

TOOL_SOURCES := $(filter-out %/main.c,$(call sources,common symbolizer runner))

.PHONY: all clean
all: $(BUILD)/libmemtrack.so $(BUILD)/memtrack-symbolize $(BUILD)/memtrack

include preload/build.mk

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/libtools.a: $(call objects,$(TOOL_SOURCES))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/memtrack-symbolize: $(BUILD)/obj/symbolizer/main.o $(BUILD)/libtools.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

$(BUILD)/memtrack: $(BUILD)/obj/runner/main.o $(BUILD)/libtools.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' -path '$(BUILD)/obj*' 2>/dev/null)
