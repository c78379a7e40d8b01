#!/bin/sh
# Judges a sample of the night's traces on a server, and adds the failures to the dataset
# "regressions" as questions for the next release. Running it again adds no case twice. With
# "save": false, the failures wait as edits until someone has looked at them.
# It exits 1 when the rate has dropped, 2 when the export is empty or unreadable, and 3 when the
# sample could not be judged or its failures added.
status=0
rm -f nightly.json
rubric-oracle run nightly.yaml traces.json --server "$ORACLE_URL" --judge team \
  --where service.name=support-bot --sample 200 --label check=nightly --json nightly.json || status=$?

if [ -s nightly.json ] && jq -e 'any(.metrics[]; .fail > 0)' nightly.json > /dev/null; then
  curl -fsS "$ORACLE_URL/api/v1/runs/$(jq .run nightly.json)/collect/?status=FAIL" \
    -H "Authorization: Bearer $RUBRIC_ORACLE_TOKEN" -H "Content-Type: application/json" \
    -d '{"dataset": "regressions", "tags": ["production"], "as_questions": true, "save": true}' || status=3
fi
exit $status
