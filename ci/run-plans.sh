#!/usr/bin/env bash
# Runs plans one after another, and then an audit, keeps every report, and exits with the worst result.
#
#   run-plans.sh [PLAN...]
#
# OVERLOAD_PLANS    without arguments: files or patterns, one a line
# OVERLOAD_TARGET   for --target
# OVERLOAD_SET      name=value, one a line, for --set
# OVERLOAD_AGAINST  the folder of an earlier job's reports, for --against
# OVERLOAD_MAX_DROP for --max-drop, such as 20%
# OVERLOAD_AUDIT    the arguments of overload audit: a URL, or a flag with its value, a line
# OVERLOAD_REPORTS  the folder for reports (overload-reports)
# OVERLOAD_RETRY    true: run an inconclusive plan once more (false)
# OVERLOAD_BIN      the program (overload)
#
# docs/ci.md has the rest. This works with bash 3.2, which macOS has.
set -o pipefail

bin=${OVERLOAD_BIN:-overload}
reports=${OVERLOAD_REPORTS:-overload-reports}
kinds=(html json xml md history log)

# annotate FILE TITLE: shows standard input on a GitHub job's page.
annotate() {
  [[ $GITHUB_ACTIONS == true ]] || return 0
  printf '::error %stitle=%s::%s\n' "${1:+file=$(property "$1"),}" "$(property "$2")" "$(escaped "$(cat)")"
}

escaped() {
  local text=${1//%/%25}
  text=${text//$'\r'/%0D}
  printf '%s' "${text//$'\n'/%0A}"
}

property() {
  local text
  text=$(escaped "$1")
  text=${text//:/%3A}
  printf '%s' "${text//,/%2C}"
}

die() {
  printf 'run-plans: %s\n' "$2" >&2
  annotate '' 'overload could not run' <<<"$2"
  exit "$1"
}

# lines TEXT: each line without the space or CR around it, and no blanks or comments.
lines() {
  sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d' -e '/^#/d' <<<"$1"
}

# logged LOG COMMAND...: shows the command's output and keeps it. The command has a process group
# of its own, so that a signal reaches it once, through us: a second would cut its reports short.
logged() {
  local log=$1 status token="overload-$RANDOM$RANDOM$RANDOM"
  shift
  # What a plan or a service prints must not be read as a command to the runner.
  [[ $GITHUB_ACTIONS != true ]] || echo "::stop-commands::$token"
  set -m
  (
    trap : INT TERM
    "$@" 2>&1 | (trap '' INT TERM && tee -a "$log")
  ) </dev/null &
  job=$!
  set +m
  while :; do
    woken=
    wait "$job"
    status=$?
    [[ $woken ]] || break
  done
  job=
  [[ $GITHUB_ACTIONS != true ]] || echo "::$token::"
  return "$status"
}

# shellcheck disable=SC2317,SC2329 # called by the traps
interrupt() {
  interrupted=$2 woken=true
  [[ -z $job ]] || kill "-$1" -- "-$job" 2>/dev/null
}

# reporting STEM ARGUMENT...: runs overload, which writes every report.
reporting() {
  local stem=$1
  shift
  logged "$stem.log" "$bin" "$@" --html "$stem.html" --json "$stem.json" --junit "$stem.xml" --markdown "$stem.md"
}

# attempt PLAN STEM: a plan is given only the variables that it has, as in one run of them all. No plan is the audit.
attempt() {
  local flag status own=() old=$against/${2##*/}.history
  if [[ -z $1 ]]; then
    reporting "$2" audit --history "$2.history" "${audit[@]}"
    return
  fi
  for flag in "${flags[@]}"; do
    [[ $flag == --set=* && $("$bin" validate "$flag" "$1" 2>&1) == *'--set: unknown var'* ]] || own+=("$flag")
  done
  reporting "$2" run "${own[@]}" --history "$2.history" "$1"
  status=$?
  [[ $against && -z $interrupted && $status == [013] ]] || return "$status"
  if [[ ! -f $old ]]; then
    printf '_There is no earlier run to compare the next plan with._\n\n' | tee -a "$summary"
    return "$status"
  fi
  rm -f "$2".{html,json,xml,md} # or a pass would stand beside a comparison that could not be made
  reporting "$2" report "$2.history" "--against=$old" ${max_drop:+"--max-drop=$max_drop"}
}

# rank STATUS: a fail outranks all but a bad plan, and only a pass is 0.
rank() {
  case $1 in
  0) echo 0 ;;
  3) echo 1 ;;
  1) echo 3 ;;
  2) echo 4 ;;
  *) echo 2 ;;
  esac
}

word() {
  case $1 in
  0) echo pass ;;
  1) echo fail ;;
  2) echo invalid ;;
  3) echo inconclusive ;;
  130 | 143) echo interrupted ;;
  *) echo error ;;
  esac
}

# reasons STEM: the opening of the Markdown report as plain text, or else the end of the log.
reasons() {
  if [[ -s $1.md ]]; then
    # An audit has a table there, of which we keep the rows that did not pass.
    sed -e '/^### /,$d' -e '/^- /,$d' -e '/^| verdict |/d' -e '/^|---/d' -e '/^| ✅/d' -e 's/^| \(.*\) |$/\1/' -e 's/ | /: /g' "$1.md" |
      sed -e 's/^## //' -e 's/^> *//' -e 's/\*\*//g' -e 's/\\\(.\)/\1/g' -e '/^$/d'
  else
    tail -n 20 "$1.log"
  fi
}

# conclude PLAN STEM STATUS
conclude() {
  if [[ -s $2.md ]]; then
    cat "$2.md"
  else
    printf '## ❌ No report: %s\n\n%s\n\n' "$(word "$3")" "$(reasons "$2" | tr -d '\r' | sed 's/^/    /')"
  fi >>"$summary"
  (($3 == 0)) || annotate "$1" "overload: $(word "$3")" < <(reasons "$2")
  (($(rank "$3") <= $(rank "$worst"))) || worst=$3
}

finish() {
  worst=${interrupted:-$worst}
  [[ -z $GITHUB_STEP_SUMMARY ]] || cat "$summary" >>"$GITHUB_STEP_SUMMARY"
  [[ -z $GITHUB_OUTPUT ]] || echo "verdict=$(word "$worst")" >>"$GITHUB_OUTPUT"
  printf '\noverload: %s. The reports are in %s\n' "$(word "$worst")" "$reports"
  exit "$worst"
}

plans=("$@")
if (($# == 0)); then
  while IFS= read -r pattern; do
    if [[ -z $pattern ]]; then
      continue
    elif [[ -e $pattern ]]; then
      plans+=("$pattern")
    else
      # Unquoted with no field separators, a pattern is matched against files and nothing more.
      IFS=
      # shellcheck disable=SC2206
      plans+=($pattern)
      unset IFS
    fi
  done < <(lines "$OVERLOAD_PLANS")
fi
audit=()
while IFS= read -r argument; do
  [[ ! $argument =~ ^(-[A-Za-z-]+)[[:space:]]+(.*)$ ]] || argument=${BASH_REMATCH[1]}=${BASH_REMATCH[2]}
  [[ -z $argument ]] || audit+=("$argument")
done < <(lines "$OVERLOAD_AUDIT")
((${#plans[@]} + ${#audit[@]} > 0)) || die 2 'no plans: name them as arguments, or in OVERLOAD_PLANS, one a line; or set OVERLOAD_AUDIT'
for i in "${!plans[@]}"; do
  [[ -f ${plans[i]} ]] || die 2 "no plan at $(printf '%q' "${plans[i]}"): give one file or pattern a line"
  [[ ${plans[i]} != -* ]] || plans[i]=./${plans[i]}
done

flags=()
[[ -z $OVERLOAD_TARGET ]] || flags+=("--target=$OVERLOAD_TARGET")
while IFS= read -r setting; do
  [[ -z $setting ]] || flags+=("--set=$setting")
done < <(lines "$OVERLOAD_SET")

retry=$(lines "${OVERLOAD_RETRY:-false}" | tr '[:upper:]' '[:lower:]')
[[ $retry == true || $retry == false ]] || die 2 "OVERLOAD_RETRY is $(printf '%q' "$OVERLOAD_RETRY"): it must be true or false"
command -v "$bin" >/dev/null || die 4 'overload was not found: put it on PATH, or name it in OVERLOAD_BIN'
[[ $reports != -* ]] || reports=./$reports
against=$(lines "$OVERLOAD_AGAINST") max_drop=$(lines "$OVERLOAD_MAX_DROP")
[[ -z $max_drop || $max_drop =~ ^[0-9]{1,2}(\.[0-9]+)?%$ ]] || die 2 "OVERLOAD_MAX_DROP is $(printf '%q' "$max_drop"): it must be a share such as 20%"
[[ -z $max_drop || $against ]] || die 2 "OVERLOAD_MAX_DROP needs OVERLOAD_AGAINST: the folder of an earlier job's reports"
[[ -z $against || -d $against ]] || die 2 "no folder at $(printf '%q' "$against"): fetch an earlier job's reports there, or for the first job make it empty"
[[ ! $against -ef $reports ]] || die 2 'OVERLOAD_AGAINST is the folder that this job writes to: keep the earlier reports in another'
summary=$reports/summary.md
{ mkdir -p "$reports" && : >"$summary"; } || die 2 'the folder for reports cannot be written'

worst=0 job='' interrupted=''
trap 'interrupt INT 130' INT
trap 'interrupt TERM 143' TERM

# Each plan's reports are named after it. An earlier job's go first, so that none stands for a plan that did not run.
stems=()
taken=' summary validate '
to_run=("${plans[@]}")
((${#audit[@]} == 0)) || to_run+=('')
for plan in "${to_run[@]}"; do
  base=${plan:-audit}
  base=${base##*/}
  base=$(printf '%s' "${base%.*}" | LC_ALL=C tr -c 'A-Za-z0-9_-' _ | tr '[:upper:]' '[:lower:]')
  name=${base:=plan} n=1
  while [[ $taken == *" $name "* ]]; do name=$base-$((++n)); done
  taken+="$name "
  stems+=("$reports/$name")
  for kind in "${kinds[@]}"; do rm -f "$reports/$name.$kind" "$reports/first-try/$name.$kind"; done
done

# A mistake in the last plan is found before the first one sends any load.
rm -f "$reports/validate.log"
((${#plans[@]} == 0)) || logged "$reports/validate.log" "$bin" validate "${flags[@]}" "${plans[@]}" || {
  conclude '' "$reports/validate" $?
  finish
}

for i in "${!to_run[@]}"; do
  [[ -z $interrupted ]] || break
  plan=${to_run[i]} stem=${stems[i]}
  attempt "$plan" "$stem"
  status=$?
  if ((status == 3)) && [[ $retry == true && -z $interrupted ]]; then
    echo 'That was inconclusive, so it runs once more.'
    mkdir -p "$reports/first-try"
    for kind in "${kinds[@]}"; do
      [[ ! -e $stem.$kind ]] || mv "$stem.$kind" "$reports/first-try/"
    done
    printf '_The first try of the next plan was inconclusive. This is the second._\n\n' >>"$summary"
    attempt "$plan" "$stem"
    status=$?
  fi
  conclude "$plan" "$stem" "$status"
done
finish
