# libmemtrack.so. It exports only what is marked, and links zstd in where the static library allows it.
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

PRELOAD_SOURCES := $(filter-out preload/arch/%,$(call sources,preload)) $(wildcard preload/arch/$(ARCH)/*.c) \
	$(filter-out common/metadata_read.c,$(call sources,common))
PRELOAD_OBJECTS := $(patsubst %,$(BUILD)/obj-preload/%.o,$(basename $(PRELOAD_SOURCES)))
SYMBOL_VERSIONS := $(wildcard preload/arch/$(ARCH)/versions.map)
# Exceptions and thread cancellation unwind through the hooks. A sanitizer would bring its own malloc.
PRELOAD_COMPILE = $(filter-out -fsanitize% -flto%,$(COMPILE)) -fPIC -fvisibility=hidden -fasynchronous-unwind-tables \
	-ffunction-sections
PRELOAD_LINK = $(CC) $(filter-out -fsanitize% -flto%,$(CFLAGS) $(LDFLAGS)) -shared -Wl,-soname,libmemtrack.so \
	-Wl,--as-needed,-z,now,-z,nodelete,-z,defs,--gc-sections,--exclude-libs,ALL,-Bsymbolic-functions $(SYMBOL_VERSIONS:%=-Wl,--version-script=%)
ZSTD_LIBS := $(shell $(PKG_CONFIG) --libs libzstd 2>/dev/null)

$(BUILD)/obj-preload/%.o: %.c
	@mkdir -p $(@D)
	$(PRELOAD_COMPILE) -c -o $@ $<

$(BUILD)/libmemtrack.so: $(PRELOAD_OBJECTS)
	$(PRELOAD_LINK) -o $@ $^ -Wl,-Bstatic $(ZSTD_LIBS) -Wl,-Bdynamic -pthread 2>/dev/null || \
		$(PRELOAD_LINK) -o $@ $^ $(ZSTD_LIBS) -pthread

$(BUILD)/tests/test_stack_replay: $(call objects,preload/stack/shadow.c preload/stack/code_map.c preload/arch/$(ARCH)/compare.c)
$(BUILD)/tests/test_maps_file: $(call objects,preload/process/maps_file.c)
$(BUILD)/tests/test_script_frames: $(call objects,preload/record/script_frames.c preload/record/script_names.c)
$(BUILD)/tests/test_object_graph: $(call objects,preload/record/object_graph.c preload/record/word_map.c)
