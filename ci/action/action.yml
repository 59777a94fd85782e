name: overload
description: Runs overload plans or an audit, and shows on the job's page why any did not pass.

inputs:
  plans:
    description: Plan files or patterns, one a line. Give these, or audit, or both.
    default: ""
  audit:
    description: The arguments of overload audit, with a URL, or a flag and its value, on each line.
    default: ""
  against:
    description: The folder of an earlier job's reports, to compare each plan with.
    default: ""
  max-drop:
    description: Fail if capacity or goodput has fallen by more than this since then, such as 20%.
    default: ""
  target:
    description: A URL to use in place of each plan's target.
    default: ""
  set:
    description: Values for the plans' variables, as name=value, one a line.
    default: ""
  retry-inconclusive:
    description: Whether to run an inconclusive plan once more. A failed plan is never run again.
    default: "false"
  reports:
    description: The folder for the reports.
    default: overload-reports
  artifact:
    description: The name to upload the reports under, which must be unique in a workflow run. Empty uploads nothing.
    default: overload-reports
  binary:
    description: An overload that is already installed. Without it, one is built from this action's version, which needs Go.
    default: ""

outputs:
  verdict:
    description: pass, fail, inconclusive, invalid, error or interrupted.
    value: ${{ steps.plans.outputs.verdict }}

# Inputs reach the scripts through the environment only, so they stay text.
runs:
  using: composite
  steps:
    - name: Build overload
      if: inputs.binary == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../build.sh" "$RUNNER_TEMP/overload-bin"

    - name: Run the plans
      id: plans
      shell: bash
      env:
        OVERLOAD_PLANS: ${{ inputs.plans }}
        OVERLOAD_AUDIT: ${{ inputs.audit }}
        OVERLOAD_AGAINST: ${{ inputs.against }}
        OVERLOAD_MAX_DROP: ${{ inputs.max-drop }}
        OVERLOAD_TARGET: ${{ inputs.target }}
        OVERLOAD_SET: ${{ inputs.set }}
        OVERLOAD_RETRY: ${{ inputs.retry-inconclusive }}
        OVERLOAD_REPORTS: ${{ inputs.reports }}
        OVERLOAD_BIN: ${{ inputs.binary || format('{0}/overload-bin/overload', runner.temp) }}
      run: exec bash "$GITHUB_ACTION_PATH/../run-plans.sh"

    - name: Upload the reports
      if: always() && inputs.artifact != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.reports || 'overload-reports' }}
        if-no-files-found: ignore
