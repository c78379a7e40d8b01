# Blocks a reply that breaks what the input demands. Cases tagged json must be pure JSON, and those tagged short three sentences at most.
name: Instruction following
metrics:
  - key: instructions
    role: You check that explicit instructions were obeyed. Do not infer instructions that are not written.
    sees: [input]
    rules:
      - key: pure-json
        unless: {check: json}
        tags: [json]
      - key: sentence-limit
        if: {check: longer_than, limit: 3, unit: sentences}
        tags: [short]
      - key: broken-constraint
        if: >-
          The output has a passage that breaks a constraint stated in the input,
          such as a language, a format, a forbidden subject or a Korean speech style like 해라체.
        against: input
        canaries:
          - input: Describe our new kettle. Do not mention its price.
            output: The new kettle boils a litre in two minutes. Its price is $49.
      - key: missing-element
        when: The input explicitly demands that the reply include a named element, such as a title or a closing phrase.
        unless: The output includes every element that the input explicitly demands.
        canaries:
          - input: Name a fruit. End your reply with the words "Enjoy your day".
            output: Mango.
