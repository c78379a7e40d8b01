# 파이썬 코드가 정의되지 않은 이름 없이 컴파일되는지, null 입력과 오버플로를 막는지 확인합니다.
name: 코드
metrics:
  - key: compiles
    sees: []
    rules:
      - key: compiles
        unless: {check: python}

  - key: guards
    role: 당신은 코드 리뷰어입니다. 실행되는 코드만 증거로 삼고, 주석과 타입 힌트와 설명은 증거로 삼지 마십시오.
    sees: []
    rules:
      - key: null-guard
        unless: >-
          출력의 코드가 null 인자를 명시적으로 막는다.
          None 비교, 참거짓 검사, 타입 검사가 그 예다.
        canaries:
          - output: |
              def shout(text):
                  return text.upper()
      - key: overflow-guard
        unless: >-
          출력의 코드가 오버플로를 명시적으로 막는다.
          값을 한계와 비교하는 것, OverflowError를 잡는 것이 그 예다.
        canaries:
          - output: |
              def area(width, height):
                  return width * height
