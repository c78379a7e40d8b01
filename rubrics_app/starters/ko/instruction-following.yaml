# 입력의 지시를 어긴 답을 차단합니다. json 태그가 붙은 케이스는 순수 JSON이어야 하고, short 태그는 세 문장까지입니다.
name: 지시 준수
metrics:
  - key: instructions
    role: 당신은 입력(input)에 명시된 지시를 지켰는지 확인합니다. 적혀 있지 않은 지시를 추측하지 마십시오.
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
          출력에 입력이 명시한 제약을 어기는 대목이 있다.
          제약의 예로는 언어, 형식, 금지된 주제, 해라체 같은 문체가 있다.
        against: input
        canaries:
          - input: 새 전기 주전자를 소개해 줘. 가격은 언급하지 마.
            output: 새 전기 주전자는 물 1리터를 2분 만에 끓입니다. 가격은 49,000원입니다.
      - key: missing-element
        when: 입력이 제목이나 맺음 문구 같은 특정 요소를 답에 넣으라고 명시한다.
        unless: 출력이 입력에서 넣으라고 명시한 요소를 모두 담고 있다.
        canaries:
          - input: 과일 이름을 하나 말해 줘. 답은 반드시 "즐거운 하루 보내세요"로 끝내.
            output: 망고입니다.
