#!/usr/bin/env bash
# Runs each rebuilt bug and its mended twin, in Go and in Node, ten times or as often as given,
# and counts the runs that gave the right verdict at the first try. Run it from the root of the repository.
# Set INCIDENTS_LOG to a file to keep the output of every run.
set -euo pipefail

OVERLOAD_REQUIRE_SERVERS=1 go test ./internal/e2e -run '^TestIncidents$' -count "${1:-10}" -timeout 1h -v -first-try |
  tee "${INCIDENTS_LOG:-/dev/null}" |
  awk '$1 == "---" && sub("TestIncidents/", "", $3) { runs[$3]++; right[$3] += $2 == "PASS:" }
       /incidents_test.go.*want/ || /^FAIL/ { print }
       END { for (name in runs) print name, right[name] " of " runs[name] | "sort" }'
