# Set the variables ORACLE_PACKAGE (a wheel or git URL for pip) and JUDGE_MODEL, and the secret
# OPENAI_API_KEY. ./answer.sh stands for your program that prints cases.
# The cached folder holds your cases' text, but not a key that is read from a variable.
name: Release gate, with no server
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
env:
  ORACLE_PACKAGE: ${{ vars.ORACLE_PACKAGE }}
  RUBRIC_ORACLE_HOME: .oracle
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$ORACLE_PACKAGE"
      - uses: actions/cache/restore@v4
        with:
          path: .oracle
          key: oracle-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oracle-
      - run: ./answer.sh > answers.jsonl
      - env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          MODEL: ${{ vars.JUDGE_MODEL }}
        run: |
          rubric-oracle run rubric.yaml answers.jsonl --model "$MODEL" --fail-fast \
            --markdown "$GITHUB_STEP_SUMMARY"
      # It is made only to encrypt a --header or a stored key, and must not be cached with them.
      - if: always()
        run: rm -f .oracle/secret.key
      # A blocked run's verdicts were paid for too.
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: .oracle
          key: oracle-${{ github.run_id }}-${{ github.run_attempt }}
