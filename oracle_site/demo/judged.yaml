name: Support bot answer quality
metrics:
  - key: accuracy
    role: You are a fact checker for a shop's help desk.
    sees: [input, context]
    rules:
      - key: altered-fact
        if: The output states a number or date that differs from the context.
        against: context
        canaries:
          - input: How long is a voucher valid?
            context: A voucher is valid for 6 months.
            output: Your voucher is valid for 24 months.

  - key: relevance
    rules:
      - key: aside
        if: The output advertises an offer that the input did not ask about.
        canaries:
          - input: When do you open?
            output: We open at nine. Also, buy two tents this week to get a third for free!
    gate:
      warn: {pass_rate_below: 0.9}
