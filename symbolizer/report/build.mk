# The assembler reads these files (see base/asset.h), so -MMD does not list them.
$(BUILD)/obj/symbolizer/report/svg.o: symbolizer/report/assets/flamegraph.css symbolizer/report/assets/flamegraph.js
$(BUILD)/obj/runner/compare/document.o: runner/compare/compare.css
$(BUILD)/obj/symbolizer/report/html.o: $(wildcard symbolizer/report/assets/report*)
