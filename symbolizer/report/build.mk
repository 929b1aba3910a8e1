# The assembler reads these files (see asset.h), so -MMD does not list them.
$(BUILD)/obj/symbolizer/report/svg.o: symbolizer/report/assets/flamegraph.css symbolizer/report/assets/flamegraph.js
$(BUILD)/obj/runner/compare/document.o: symbolizer/report/assets/compare.css
$(BUILD)/obj/symbolizer/report/html.o: $(wildcard symbolizer/report/assets/report*)
