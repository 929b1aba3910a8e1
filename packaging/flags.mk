# Remembers the compiler and flags of a build folder. Objects depend on the record, so a change rebuilds them.
FLAG_NAMES := CC CPPFLAGS CFLAGS LDFLAGS
FLAG_RECORDS := $(addprefix $(BUILD)/flags/,$(FLAG_NAMES))

quote = '$(subst ','\'',$(1))'
recorded = $(shell cat $(BUILD)/flags/$(1) 2>/dev/null)

# sudo drops the environment. So `make install` takes what it is not given from the build before it.
define inherit_flag
ifneq ($$(and $$(filter undefined default file,$$(origin $(1))),$$(wildcard $(BUILD)/flags/$(1))),)
$(1) := $$(call recorded,$(1))
endif
endef
ifeq ($(MAKECMDGOALS),install)
$(foreach name,$(FLAG_NAMES),$(eval $(call inherit_flag,$(name))))
endif

define compare_flag
ifneq ($$(strip $$($(1))),$$(call recorded,$(1)))
.PHONY: $(BUILD)/flags/$(1)
endif
endef
$(foreach name,$(FLAG_NAMES),$(eval $(call compare_flag,$(name))))

$(FLAG_RECORDS):
	@mkdir -p $(@D)
	@printf '%s\n' $(call quote,$(strip $($(@F)))) >$@
