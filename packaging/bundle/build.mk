# `make wheel` and `make npm`: packages that bring their own libraries. docs/install.md describes them.
.PHONY: wheel npm programs
WHEEL_TOOLS := $(BUILD)/wheel-tools

# What pip's build asks for.
programs: all
	packaging/bundle/stage $(BUILD) $(BUILD)/programs

$(WHEEL_TOOLS)/requirements.txt: packaging/bundle/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	cp $< $@

wheel:
	@$(PACKAGE_TOOL) install build wheel
	@$(MAKE) all $(WHEEL_TOOLS)/requirements.txt
	rm -f $(BUILD)/memtrack-*.whl
	$(WHEEL_TOOLS)/bin/python packaging/bundle wheel $(BUILD) $(BUILD)

npm: wheel
	@$(PACKAGE_TOOL) install npm
	$(WHEEL_TOOLS)/bin/python packaging/bundle tarball $(BUILD)/memtrack-*.whl $(BUILD)
