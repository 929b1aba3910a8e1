# .ci/memory records the profile and runs this. The budgets are about 15% over the figures on Debian 12 with libc6-dbg.
benchmarks:
  - name: symbolize sqlite
    command: exec memtrack-symbolize "$SCRATCH/profile" -o "$SCRATCH/flames.svg"
    rounds: 1
    harness: none
    budgets: {peak: 26 MiB, leaked: 65 KiB, allocated: 350 MiB, allocations: 73000}
