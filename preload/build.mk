# libmemtrack.so. It exports only what is marked, and links zstd in where the static library allows it.
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

PRELOAD_SOURCES := $(filter-out preload/arch/%,$(call sources,preload)) $(wildcard preload/arch/$(ARCH)/*.c) \
	$(filter-out common/metadata_read.c,$(call sources,common))
PRELOAD_OBJECTS := $(patsubst %,$(BUILD)/obj-preload/%.o,$(basename $(PRELOAD_SOURCES)))
MUSL_SYMBOLS := preload/hooks/musl/hidden.map
CC_HAS_GLIBC := $(shell $(CC) $(CPPFLAGS) -dM -E -include features.h - </dev/null 2>/dev/null | grep -w __GLIBC__)
SYMBOL_VERSIONS := $(if $(CC_HAS_GLIBC),$(wildcard preload/arch/$(ARCH)/versions.map),$(MUSL_SYMBOLS))
# Exceptions and thread cancellation unwind through the hooks. A sanitizer would bring its own malloc.
LIBRARY_CFLAGS := -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -ffunction-sections
LIBRARY_LDFLAGS := -shared -Wl,-soname,libmemtrack.so \
	-Wl,--as-needed,-z,now,-z,nodelete,-z,defs,--gc-sections,--exclude-libs,ALL,-Bsymbolic-functions
PRELOAD_COMPILE = $(filter-out -fsanitize% -flto%,$(COMPILE)) $(LIBRARY_CFLAGS)
PRELOAD_LINK = $(CC) $(filter-out -fsanitize% -flto%,$(CFLAGS) $(LDFLAGS)) $(LIBRARY_LDFLAGS) \
	$(SYMBOL_VERSIONS:%=-Wl,--version-script=%)
ZSTD_LIBS := $(shell $(PKG_CONFIG) --libs libzstd 2>/dev/null)

$(BUILD)/obj-preload/%.o: %.c
	@mkdir -p $(@D)
	$(PRELOAD_COMPILE) -c -o $@ $<

$(BUILD)/libmemtrack.so: $(PRELOAD_OBJECTS)
	$(PRELOAD_LINK) -o $@ $^ -Wl,-Bstatic $(ZSTD_LIBS) -Wl,-Bdynamic -pthread 2>/dev/null || \
		$(PRELOAD_LINK) -o $@ $^ $(ZSTD_LIBS) -pthread

# The same library for programs that use musl. `make` builds it too, if there is a musl-gcc for this machine.
MUSL_CC ?= musl-gcc
MUSL_LIBRARY := $(BUILD)/musl/libmemtrack.so
MUSL_OBJECTS := $(PRELOAD_OBJECTS:$(BUILD)/obj-preload/%=$(BUILD)/obj-musl/%)
MUSL_MACHINE := $(if $(CC_HAS_GLIBC),$(filter $(ARCH)-%,$(shell $(MUSL_CC) -dumpmachine 2>/dev/null)))
# musl-gcc sees neither the kernel's headers and zstd's, nor the static zstd.
MUSL_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. -Wall -Wextra $(if $(WERROR),-Werror) $(MUSL_CFLAGS) $(ZSTD_INCLUDES) \
	-idirafter /usr/include -idirafter /usr/include/$(MUSL_MACHINE)
ZSTD_INCLUDES = -idirafter $(shell $(PKG_CONFIG) --variable=includedir libzstd)
ZSTD_ARCHIVE = $(firstword $(wildcard $(shell $(PKG_CONFIG) --variable=libdir libzstd 2>/dev/null)/libzstd.a \
	$(shell $(CC) -print-file-name=libzstd.a 2>/dev/null)))
# The rest of CFLAGS can be for another compiler.
MUSL_CFLAGS ?= $(filter -O% -g -ffile-prefix-map=% -fdebug-prefix-map=%,$(CFLAGS))

.PHONY: musl
ifneq ($(and $(MUSL_MACHINE),$(ZSTD_ARCHIVE)),)
all musl: $(MUSL_LIBRARY)
else
musl:
	$(error `make musl` needs $(MUSL_CC) for $(ARCH) and a static libzstd, from Debian's musl-tools and libzstd-dev. \
		Where cc itself is for musl, plain `make` is enough)
endif

$(BUILD)/obj-musl/%.o: %.c $(BUILD)/flags/CFLAGS
	@mkdir -p $(@D)
	$(MUSL_CC) $(MUSL_FLAGS) $(LIBRARY_CFLAGS) -MMD -MP -c -o $@ $<

$(MUSL_LIBRARY): $(MUSL_OBJECTS) $(MUSL_SYMBOLS)
	@mkdir -p $(@D)
	$(MUSL_CC) $(MUSL_CFLAGS) $(LIBRARY_LDFLAGS) -Wl,--build-id,--version-script=$(MUSL_SYMBOLS) -o $@ $(MUSL_OBJECTS) $(ZSTD_ARCHIVE)

$(BUILD)/tests/test_stack_replay: $(call objects,preload/stack/shadow.c preload/stack/code_map.c preload/arch/$(ARCH)/compare.c)
$(BUILD)/tests/test_maps_file: $(call objects,preload/process/maps_file.c)
$(BUILD)/tests/test_script_frames: $(call objects,preload/record/script_frames.c preload/record/script_names.c)
$(BUILD)/tests/test_object_graph: $(call objects,preload/record/object_graph.c preload/record/word_map.c)
