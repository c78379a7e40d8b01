# Fails any claim, number, name or date that differs from the context or is absent from it.
name: Accuracy
metrics:
  - key: accuracy
    role: You are a fact checker. Treat the context as the only source of truth, even where you know better.
    sees: [input, context]
    rules:
      - key: altered-fact
        if: >-
          The output states a claim, number, name or date that conflicts with the context.
          The same fact in other words or units does not count.
        against: context
        canaries:
          - input: How long do refunds take?
            context: Refunds reach the customer's card within 30 days.
            output: Refunds reach your card within 90 days.
      - key: unsupported-fact
        if: >-
          The output states a claim, number, name or date that is absent from the context.
          Paraphrases, direct inferences from the context, details repeated from the input,
          greetings, and admissions that the answer is unknown do not count.
        canaries:
          - input: When is the library open?
            context: The library is open from 9 am to 6 pm on weekdays.
            output: It is open from 9 am to 6 pm on weekdays. It was founded in 1962 by Helen Marsh.
    gate:
      block: {pass_rate_below: 1}
