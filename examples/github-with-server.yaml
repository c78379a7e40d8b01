# Set the variables ORACLE_URL and ORACLE_PACKAGE (a wheel or git URL for pip), and the secret
# RUBRIC_ORACLE_TOKEN. ./answer.sh, ./deploy.sh and ./rollback.sh stand for your own programs.
# The gate is a job of its own: after a reviewer overturns a result, "Re-run failed jobs" reads the
# same run again, and makes no new answers and no judge call.
name: Release gate
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
env:
  ORACLE_URL: ${{ vars.ORACLE_URL }}
  ORACLE_PACKAGE: ${{ vars.ORACLE_PACKAGE }}
jobs:
  judge:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    outputs:
      run: ${{ steps.judge.outputs.run }}
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$ORACLE_PACKAGE"
      - run: ./answer.sh > answers.jsonl
      - id: judge
        env:
          RUBRIC_ORACLE_TOKEN: ${{ secrets.RUBRIC_ORACLE_TOKEN }}
        # This step passes once there is a run. The next job gives the verdict.
        run: |
          rubric-oracle run rubric.yaml answers.jsonl --server "$ORACLE_URL" --judge team \
            --baseline branch=main > /dev/null || grep -q '^run=' "$GITHUB_OUTPUT"
  gate:
    needs: judge
    runs-on: ubuntu-latest
    steps:
      - run: pipx install "$ORACLE_PACKAGE"
      - env:
          RUBRIC_ORACLE_TOKEN: ${{ secrets.RUBRIC_ORACLE_TOKEN }}
          RUN: ${{ needs.judge.outputs.run }}
        run: rubric-oracle report "$RUN" --server "$ORACLE_URL" --markdown "$GITHUB_STEP_SUMMARY"
  release:
    needs: gate
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$ORACLE_PACKAGE"
      - id: deploy
        run: ./deploy.sh
      - run: ./answer.sh production > live.jsonl
      - env:
          RUBRIC_ORACLE_TOKEN: ${{ secrets.RUBRIC_ORACLE_TOKEN }}
        run: |
          rubric-oracle run rubric.yaml live.jsonl --server "$ORACLE_URL" --judge team \
            --label branch=production --fail-fast --markdown "$GITHUB_STEP_SUMMARY"
      # A job that reaches its time limit counts as cancelled.
      - if: (failure() || cancelled()) && steps.deploy.outcome != 'skipped'
        run: ./rollback.sh
