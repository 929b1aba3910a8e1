# The header, and the modules that `memtrack run` and `memtrack bench` make importable.
HELPERS := $(BUILD)/share/memtrack
HELPER_SOURCES := $(wildcard $(addprefix bindings/,python/memtrack/*.py python/memtrack/py.typed node/memtrack/*.js node/memtrack/*.d.ts))
# pytest finds the plugin through this.
PYTHON_RECORD := $(HELPERS)/python/memtrack-$(VERSION).dist-info

all: $(HELPER_SOURCES:bindings/%=$(HELPERS)/%) $(PYTHON_RECORD)/METADATA $(HELPERS)/node/memtrack/package.json \
	$(BUILD)/include/memtrack.h

$(HELPERS)/%: bindings/%
	install -D -m 644 $< $@

$(PYTHON_RECORD)/METADATA: bindings/python/entry_points.txt
	rm -rf $(HELPERS)/python/memtrack-*.dist-info
	install -D -m 644 -t $(@D) $<
	printf 'Metadata-Version: 2.1\nName: memtrack\nVersion: %s\n' $(VERSION) >$@

$(HELPERS)/node/memtrack/package.json: base/version.h
	@mkdir -p $(@D)
	echo '{"name": "memtrack", "version": "$(VERSION)", "license": "MIT", "type": "commonjs", "main": "index.js"}' >$@

$(BUILD)/include/memtrack.h: preload/memtrack.h
	install -D -m 644 $< $@
