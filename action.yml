name: memtrack
description: Compares the memory benchmarks of a change with those of its base, and shows where memory grew.

inputs:
  base:
    description: >-
      The commit, branch or tag to compare with. It is fetched if the checkout lacks it. By default it is the first
      parent of a pull request's merge commit, or the commit before a push.
    default: ""
  config:
    description: The benchmarks, relative to the working directory. By default memtrack.yml, or else codspeed.yml, there or in a folder above.
    default: ""
  setup:
    description: Bash commands that build the project. They run once in the change and once in the base.
    default: ""
  threshold:
    description: Growth that passes, such as `3%` or `3%, allocations=10%`. It wins over the config's.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
  fail-on-regression:
    description: With `false`, regressions and exceeded budgets are only reported. Errors still fail.
    default: "true"
  output:
    description: The folder for the JSON, Markdown and HTML, relative to the workspace.
    default: memtrack-results

runs:
  using: composite
  steps:
    - name: Build memtrack
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        if [ -n "$(scripts/packages missing build)" ]; then
          if [ "$(id -u)" = 0 ]; then scripts/packages install build; else sudo scripts/packages install build; fi
        fi
        make -j"$(nproc)" BUILD=build
    - name: Compare with the base
      shell: bash
      # Inputs go through the environment: expanded into the script, a branch's name could run as code.
      env:
        COMPARE_BASE: ${{ inputs.base }}
        COMPARE_EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        COMPARE_PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        COMPARE_CONFIG: ${{ inputs.config }}
        COMPARE_SETUP: ${{ inputs.setup }}
        COMPARE_THRESHOLD: ${{ inputs.threshold }}
        COMPARE_DIRECTORY: ${{ inputs.working-directory }}
        COMPARE_FAIL: ${{ inputs.fail-on-regression }}
        COMPARE_OUTPUT: ${{ inputs.output }}
      run: '"$GITHUB_ACTION_PATH/scripts/compare-with-base"'
