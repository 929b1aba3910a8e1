# Builds the wheel, the npm tarball and the Debian package, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    # The Debian package depends on the libraries of the release that builds it.
    container: debian:12
    steps:
      - name: Install what the steps need
        run: |
          apt-get update
          apt-get install -y --no-install-recommends bzip2 ca-certificates curl git make musl-tools
      - uses: actions/checkout@v4
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: grep -F "define MEMTRACK_VERSION \"${GITHUB_REF_NAME#v}\"" base/version.h
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
          micromamba-binary-path: /usr/local/bin/micromamba
      - name: Build the wheel and the tarball for glibc 2.28
        run: scripts/with-glibc-2.28 make -j"$(nproc)" BUILD=build/manylinux npm
      - name: Build the Debian package
        run: make -j"$(nproc)" deb
      - name: Collect them
        run: |
          mkdir packages
          cp build/manylinux/memtrack-*.whl build/manylinux/memtrack-*.tgz build/memtrack_*.deb packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: packages
          if-no-files-found: error

  # A fresh machine, with none of the build's libraries from conda-forge.
  try:
    needs: packages
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: packages
      - name: Profile the samples in a minimal Debian
        run: |
          sudo apt-get update
          sudo apt-get install -y debootstrap debian-archive-keyring
          sudo scripts/check-in-debian --from packages bundles || { cat /var/tmp/memtrack-check/bundles.log; exit 1; }
