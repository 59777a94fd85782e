#!/usr/bin/env bash
# Builds overload from the checkout that holds this script, so that program and script are of one version.
#
#   build.sh FOLDER
set -euo pipefail

if ! command -v go >/dev/null; then
  echo 'build.sh: building overload needs Go: install it in an earlier step, or name a built overload' >&2
  exit 4
fi
mkdir -p "${1:?name the folder to build into}"
into=$(cd "$1" && pwd)
root=$(dirname "${BASH_SOURCE[0]}")/..
# Go's own stamp would stop the build in a clone that another user owns. An action's download is no clone, and has none.
commit=$(git --git-dir "$root/.git" describe --tags --always --long 2>/dev/null || true)
# The job's own Go settings are for its project, which may use an older Go or another system.
CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off GOFLAGS='' GOOS='' GOARCH='' \
  go build -C "$root" -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$commit" -o "$into/" ./cmd/overload
