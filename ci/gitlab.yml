# Include this file, and extend its job:
#
#   backpressure:
#     extends: .overload
#     variables:
#       OVERLOAD_PLANS: load/*.yaml
#
# The other variables are those of run-plans.sh, such as OVERLOAD_AUDIT and OVERLOAD_MAX_DROP.
# An image of your own needs bash, git and Go.
.overload:
  image: golang:1.26
  variables:
    OVERLOAD_REPOSITORY: https://github.com/overload/overload.git
    OVERLOAD_VERSION: main # a branch or a tag
    OVERLOAD_REPORTS: overload-reports
  script:
    - overload_source=$(mktemp -d)
    - git clone --quiet --depth 1 --branch "$OVERLOAD_VERSION" -- "$OVERLOAD_REPOSITORY" "$overload_source"
    - if [ -z "${OVERLOAD_BIN:-}" ]; then bash "$overload_source/ci/build.sh" "$overload_source/bin"; fi
    - OVERLOAD_BIN="${OVERLOAD_BIN:-$overload_source/bin/overload}" bash "$overload_source/ci/run-plans.sh"
  artifacts:
    when: always
    paths:
      - $OVERLOAD_REPORTS
    reports:
      junit: $OVERLOAD_REPORTS/*.xml
