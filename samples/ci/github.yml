# Save as .github/workflows/memory.yml.
name: Memory
on: pull_request

permissions:
  contents: read

jobs:
  memory:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: OWNER/REPOSITORY # where your copy of memtrack is
          path: memtrack
      - uses: ./memtrack
        with:
          setup: make
          threshold: 5%
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: memtrack-results
          path: memtrack-results
