# `make install`, `make uninstall` and `make deb`. docs/install.md explains the variables.
# They reach the scripts through the environment, where spaces and quotes need no care.
.PHONY: install uninstall deb

# Writes nothing into $(BUILD), so that `sudo make install` leaves no file of root's there.
install: all
	@PYTHON='$(PYTHON)' packaging/install $(BUILD) $(VERSION)

uninstall:
	@packaging/uninstall

# Debian's flags come first, and the caller's after them.
given = $(if $(filter command environment,$(firstword $(origin $(1)))),$($(1)))
debian_flags = $(1)="$$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --get $(1)) "$(call quote,$(call given,$(1)))
DEB_STAGE = $(BUILD)/deb/stage

deb:
	@$(PACKAGE_TOOL) install build man deb
	rm -rf $(DEB_STAGE)
	@$(MAKE) install BUILD=$(BUILD)/deb $(foreach name,CPPFLAGS CFLAGS LDFLAGS,$(call debian_flags,$(name))) \
		DESTDIR=$(DEB_STAGE) PREFIX=/usr LIBDIR=lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) \
		INCLUDEDIR=include MANDIR=share/man DOCDIR=share/doc/memtrack PYTHONDIR=lib/python3/dist-packages \
		NODEDIR=share/nodejs ZSHDIR=share/zsh/vendor-completions
	packaging/debian/build $(DEB_STAGE) $(VERSION) $(BUILD)
