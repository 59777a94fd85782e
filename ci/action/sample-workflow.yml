# A workflow that uses every input of the action. In a repository of your own, write
# `uses: overload/overload/ci/action@main`, with a tag or a commit in place of main.
name: overload
on: [push, pull_request]

permissions:
  contents: read

jobs:
  plans:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - id: overload
        uses: ./ci/action
        with:
          plans: |
            plans/queue.yaml
            plans/retry-storm.yaml
          set: |
            queue=16
          retry-inconclusive: true
          target: ""
          audit: ""
          against: ""
          max-drop: ""
          reports: overload-reports
          artifact: overload-reports
          binary: ""
      - if: always()
        env:
          VERDICT: ${{ steps.overload.outputs.verdict }}
        run: echo "The verdict was $VERDICT"
