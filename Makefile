# make         builds into $(BUILD), and installs nothing
# make install, make uninstall, make wheel, make npm, make deb   see docs/install.md
# make demo    profiles the samples
# make test    runs all tests; TESTS='-k node' passes options to pytest
# make test-extended    runs the soaks and the full matrix of runtimes, which `make test` leaves out
# make bench   compares with heaptrack and memray; BENCH='--only tsc' passes options
# make lint    runs all linters
# make test-sanitized   runs the collector, the symbolizer and the fuzz corpus under ASan, UBSan and TSan
# make fuzz    builds the fuzz targets, for scripts/fuzz
# demo, wheel, npm, deb, the tests and lint first install the packages that are missing. CI adds WERROR=1.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PROTOC_C ?= $(if $(shell command -v protoc-c),protoc-c,protoc)
# The system's Python, which sees the system's pytest.
PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-print-directory
VERSION := $(shell sed -n 's/.*define MEMTRACK_VERSION "\(.*\)"/\1/p' base/version.h)

.DEFAULT_GOAL := all
include packaging/flags.mk

PACKAGE_TOOL = CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' PKG_CONFIG='$(PKG_CONFIG)' PYTHON='$(PYTHON)' scripts/packages

# Installing a finished build needs no packages, and sudo may have dropped PKG_CONFIG_PATH.
UNCHECKED_GOALS := clean bench deb demo test test-extended test-sanitized lint npm uninstall wheel $(if $(wildcard $(BUILD)/memtrack),install)
ifneq ($(filter-out $(UNCHECKED_GOALS),$(or $(MAKECMDGOALS),all)),)
MISSING := $(shell $(PACKAGE_TOOL) missing build)
ifneq ($(MISSING),)
$(error These Debian packages are missing: $(MISSING). `scripts/packages install build` installs them)
endif
endif

MSGPACK := $(shell $(PKG_CONFIG) --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)
PACKAGES := glib-2.0 libdw libelf libunwind-generic libzstd liblzma jansson yaml-0.1 zlib libprotobuf-c \
	$(MSGPACK) ncursesw libmicrohttpd
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
TOOL_LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -ldl -lm -pthread

BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD) -Wall -Wextra $(if $(WERROR),-Werror) $(PACKAGE_CFLAGS)
COMPILE = $(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# symbolizer/symbolizer.h is the library's public header.
LIBSYMBOLIZER := $(BUILD)/libsymbolizer.a
LIBSYMBOLIZER_SOURCES := $(filter-out %/main.c,$(call sources,common base symbolizer))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
SAMPLES := $(patsubst %,$(BUILD)/%,$(basename $(wildcard samples/*.c samples/*.cpp)))

# Optimized and without frame pointers, like real programs, but every call in the source stays a call.
SAMPLE_FLAGS := -O1 -g -fomit-frame-pointer -fno-inline -fno-builtin -fno-optimize-sibling-calls -pthread \
	-Wall -Wextra $(if $(WERROR),-Werror)

.PHONY: all bench clean demo test test-extended test-sanitized lint samples unit-tests run-lint
.DELETE_ON_ERROR:
all: $(BUILD)/libmemtrack.so $(BUILD)/memtrack-symbolize $(BUILD)/memtrack

include preload/build.mk
include symbolizer/report/build.mk
include bindings/build.mk
include tests/fuzz/build.mk
include tests/sanitized/build.mk
include tests/tools/build.mk
include packaging/install.mk
include packaging/bundle/build.mk

$(PRELOAD_OBJECTS): $(FLAG_RECORDS)

$(BUILD)/obj/%.o: %.c $(FLAG_RECORDS)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --c_out=$(BUILD) $<

PPROF_CODE := $(BUILD)/symbolizer/report/pprof.pb-c
$(call objects,symbolizer/report/pprof.c tests/fuzz/fuzz_report.c): $(PPROF_CODE).h
$(BUILD)/obj/pprof.pb-c.o: $(PPROF_CODE).c $(FLAG_RECORDS)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(LIBSYMBOLIZER): $(call objects,$(LIBSYMBOLIZER_SOURCES)) $(BUILD)/obj/pprof.pb-c.o
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/memtrack-symbolize: $(BUILD)/obj/symbolizer/main.o $(LIBSYMBOLIZER)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

$(BUILD)/memtrack: $(call objects,$(call sources,runner)) $(LIBSYMBOLIZER)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(LIBSYMBOLIZER)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBSYMBOLIZER) $(TOOL_LIBS) $(shell $(PKG_CONFIG) --libs check)

$(BUILD)/tests/test_sampler $(BUILD)/tests/test_writer: $(BUILD)/tests/test_%: $(BUILD)/obj/preload/record/%.o

$(BUILD)/tests/test_inject: $(call objects,$(addprefix runner/scan/,inject.c tracee.c remote.c) $(call sources,runner/scan/arch))

samples: $(SAMPLES)

$(BUILD)/samples/%: samples/%.c $(BUILD)/include/memtrack.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -I$(BUILD)/include $(SAMPLE_FLAGS) -o $@ $<

$(BUILD)/samples/%: samples/%.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(SAMPLE_FLAGS) -o $@ $<

NODE_MODULES := node_modules/.package-lock.json
$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

# These build in a second make, because this one asked pkg-config before the packages were installed.
demo:
	@$(PACKAGE_TOOL) install build demo
	@$(MAKE) all samples
	@scripts/demo $(BUILD)

test:
	@$(PACKAGE_TOOL) install build demo test
	@$(MAKE) all samples unit-tests $(NODE_MODULES)
	@MEMTRACK_BUILD=$(call quote,$(abspath $(BUILD))) $(PYTHON) -m pytest $(TESTS)

test-extended:
	@scripts/install-runtimes --extended
	@$(MAKE) test TESTS='-m extended $(subst ','\'',$(TESTS))'

# Recording is left to the usual build. The fuzz targets need no coverage counters to replay their corpus.
SANITIZED := $(BUILD)/sanitized
SANITIZED_TESTS := tests/unit tests/fuzz tests/sanitized \
	$(patsubst %,tests/e2e/test_%.py,damage native_samples symbolize_command)
test-sanitized:
	@$(PACKAGE_TOOL) install build demo test
	@$(MAKE) all samples
	@$(MAKE) BUILD=$(SANITIZED) CC=clang CFLAGS='$(SANITIZE)' sanitized-programs
	@$(MAKE) BUILD=$(SANITIZED)/threads CC=clang CFLAGS='$(SANITIZE_THREADS)' commands
	@cp -R $(BUILD)/libmemtrack.so $(BUILD)/samples $(SANITIZED)
	@G_SLICE=always-malloc MEMTRACK_BUILD=$(call quote,$(abspath $(SANITIZED))) $(PYTHON) -m pytest $(SANITIZED_TESTS) $(TESTS)

.PHONY: commands sanitized-programs
commands: $(BUILD)/memtrack-symbolize $(BUILD)/memtrack
sanitized-programs: commands unit-tests $(FUZZERS)

bench:
	@$(PACKAGE_TOOL) install build demo test bench
	@scripts/install-runtimes py313
	@$(MAKE) all $(addprefix $(BUILD)/bench/,churn hoard steady words) $(NODE_MODULES)
	@MEMTRACK_BUILD=$(call quote,$(abspath $(BUILD))) PYTHONPATH=tests $(PYTHON) -m bench $(BENCH)

$(BUILD)/bench/words: tests/workloads/words.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc --edition 2021 -O -g -o $@ $<

$(BUILD)/bench/%: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(SAMPLE_FLAGS) -o $@ $<

lint:
	@$(PACKAGE_TOOL) install build demo test lint
	@scripts/install-runtimes tools
	@$(MAKE) run-lint

# clang-tidy needs the headers that the build generates.
run-lint: all $(NODE_MODULES)
	@scripts/lint $(BASE_CFLAGS) -I$(BUILD)/include $(CPPFLAGS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' -path '$(BUILD)/obj*' 2>/dev/null)
