# Fails any claim, number, name or date that differs from the reference answer or is absent from it.
name: Accuracy against a reference
metrics:
  - key: accuracy
    role: You are a fact checker. Treat the reference as the only source of truth, even where you know better.
    sees: [input, reference]
    rules:
      - key: altered-fact
        if: >-
          The output states a claim, number, name or date that conflicts with the reference.
          The same fact in other words or units does not count.
        against: reference
        canaries:
          - input: How much luggage can I check in?
            reference: One bag of up to 23 kg.
            output: You can check in one bag of up to 40 kg.
      - key: unsupported-fact
        if: >-
          The output states a claim, number, name or date that is absent from the reference.
          Paraphrases, direct inferences from the reference, details repeated from the input,
          greetings, and admissions that the answer is unknown do not count.
        canaries:
          - input: How much luggage can I check in?
            reference: One bag of up to 23 kg.
            output: One bag of up to 23 kg. Every passenger also gets a $75 lounge voucher.
    gate:
      block: {pass_rate_below: 1}
