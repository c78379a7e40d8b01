name: Support answers
metrics:
  - key: accuracy                  # no gate given, so any failing case blocks
    sees: [input, context]
    rules:
      - key: altered-fact
        if: The output states a name or number that differs from the context.
  - key: length
    rules:
      - key: too-long
        if: {check: longer_than, limit: 80, unit: words}
    gate:
      warn: {pass_rate_below: 1}
