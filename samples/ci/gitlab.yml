# Add to .gitlab-ci.yml, and set the CI variable MEMTRACK_REPOSITORY to the URL of your copy of memtrack.
memory:
  image: debian:12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    COMPARE_SETUP: make
    COMPARE_THRESHOLD: 5%
  script:
    - apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
    - git clone --depth 1 "$MEMTRACK_REPOSITORY" /opt/memtrack
    - /opt/memtrack/scripts/packages install build
    - make -C /opt/memtrack -j"$(nproc)"
    # A merged-results pipeline holds the target's tip. Any other is compared with where it branched off.
    - export COMPARE_BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - /opt/memtrack/scripts/compare-with-base
  artifacts:
    when: always
    expose_as: memory comparison
    paths: [memtrack-results/]
