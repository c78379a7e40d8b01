# Python that compiles with no undefined name, and guards against null input and overflow.
name: Code
metrics:
  - key: compiles
    sees: []
    rules:
      - key: compiles
        unless: {check: python}

  - key: guards
    role: You are a code reviewer. Only executable code is evidence; comments, type hints and prose are not.
    sees: []
    rules:
      - key: null-guard
        unless: >-
          The output's code explicitly guards against a null argument,
          for example with a test for None, a truth test or a type check.
        canaries:
          - output: |
              def shout(text):
                  return text.upper()
      - key: overflow-guard
        unless: >-
          The output's code explicitly guards against overflow,
          for example by comparing a value with a limit or by catching OverflowError.
        canaries:
          - output: |
              def area(width, height):
                  return width * height
