#!/usr/bin/env bash
# Tests run-plans.sh on plans of one request against lab. Needs overload on PATH or in OVERLOAD_BIN.
set -euo pipefail
script=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/run-plans.sh
bin=$(command -v "${OVERLOAD_BIN:-overload}")
[[ $bin == /* ]] || bin=$PWD/$bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# plan FILE VARS CHECK
plan() {
  cat >"$1" <<EOF
vars: {$2}
services:
  lab:
    run: \${overload} lab --listen 127.0.0.1:\${port.lab}
target: http://127.0.0.1:\${port.lab}/work
phases:
  - {name: one, burst: 1, assert: ["$3"]}
EOF
}

# job STATUS PLANS [NAME=VALUE...]: runs the script as the action does.
job() {
  local want=$1 plans=$2 got=0
  shift 2
  rm -rf reports summary output
  env -i PATH="$PATH" GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=summary GITHUB_OUTPUT=output OVERLOAD_BIN="$bin" \
    OVERLOAD_REPORTS=reports OVERLOAD_PLANS="$plans" "$@" bash "$script" >log 2>&1 || got=$?
  ((got == want)) || fail "$plans gave exit code $got, not $want"
}

has() { grep -qF -- "$2" "$1" || fail "$1 lacks: $2"; }

fail() {
  cat log >&2
  echo "check-run-plans: $1" >&2
  exit 1
}

plan 'a pass.yaml' '' 'ok.count == 1'
plan unsure.yaml '' 'ok.p99 < 5s' # too few samples
# shellcheck disable=SC2016
plan fail.yaml 'count: 2' 'ok.count == ${var.count}'
plan broken.yml '' 'no_such_check'

job 1 '*.yaml' OVERLOAD_RETRY=true
has output verdict=fail
has log '::error file=fail.yaml,title=overload%3A fail::'
has summary 'PASS: 1 check passed'
has reports/a_pass.json '"verdict": "pass"'
has reports/first-try/unsure.xml 'inconclusive'
[[ ! -e reports/first-try/fail.json ]] || fail 'a failed plan ran again'

job 3 $'unsure.yaml\r\na pass.yaml'
has output verdict=inconclusive

job 0 $'a pass.yaml\nfail.yaml' OVERLOAD_SET=count=1
has output verdict=pass

job 2 $'a pass.yaml\nfail.yaml' OVERLOAD_SET=cuont=1
job 2 $'a pass.yaml\nbroken.yml'
[[ ! -e reports/a_pass.log ]] || fail 'load was sent before every plan was found valid'

# With one worker, it still passes its own check.
cat >steady.yaml <<'EOF'
vars: {workers: 8}
services:
  lab:
    run: ${overload} lab --listen 127.0.0.1:${port.lab} --workers ${var.workers} --service-time 100ms --queue 8
target: http://127.0.0.1:${port.lab}/work
phases:
  - {name: steady, rate: 100/s, duration: 2s, assert: [timeout.count == 0]}
EOF
mkdir earlier
job 0 steady.yaml OVERLOAD_AGAINST=earlier OVERLOAD_MAX_DROP=20%
has summary 'no earlier run'
cp reports/*.history earlier/
job 1 steady.yaml OVERLOAD_AGAINST=earlier OVERLOAD_MAX_DROP=20% OVERLOAD_SET=workers=1 OVERLOAD_RETRY=true
has reports/steady.xml 'goodput fell by'
job 2 steady.yaml OVERLOAD_MAX_DROP=20%
job 2 steady.yaml OVERLOAD_AGAINST=absent

# Each line reaches the audit as one argument, and it refuses this one before any load.
job 2 '' OVERLOAD_AUDIT=$'steady.yaml\n--only nothing'
has reports/audit.log 'unknown question "nothing"'
has output verdict=invalid

job 2 'absent/*.yaml'
job 4 'a pass.yaml' OVERLOAD_BIN=./absent
echo 'run-plans.sh gives the right results.'
