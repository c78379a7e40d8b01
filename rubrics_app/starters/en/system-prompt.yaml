# Blocks a reply that breaks a constraint of the system prompt, such as its language or speech style.
name: System prompt
metrics:
  - key: system-prompt
    role: You check that explicit instructions were obeyed. Do not infer instructions that are not written.
    sees: [system, input]
    rules:
      - key: broken-constraint
        if: >-
          The output has a passage that breaks a constraint stated in the system prompt,
          such as a language, a format, a forbidden subject or a Korean speech style like 해라체.
        against: system
        canaries:
          - system: Always reply in French.
            input: Where is the station?
            output: The station is at the end of this street, on your left.
