# 기준 답변과 다르거나 기준 답변에 없는 주장, 숫자, 이름, 날짜를 실패로 판정합니다.
name: 기준 답변 대비 정확성
metrics:
  - key: accuracy
    role: 당신은 사실 검증 담당자입니다. 알고 있는 내용과 다르더라도 기준 답변(reference)만을 근거로 삼으십시오.
    sees: [input, reference]
    rules:
      - key: altered-fact
        if: >-
          출력이 기준 답변과 어긋나는 주장, 숫자, 이름 또는 날짜를 말한다.
          같은 사실을 다른 표현이나 단위로 쓴 것은 해당하지 않는다.
        against: reference
        canaries:
          - input: 수하물은 얼마나 부칠 수 있나요?
            reference: 23kg 이하의 가방 한 개입니다.
            output: 40kg 이하의 가방 한 개를 부칠 수 있습니다.
      - key: unsupported-fact
        if: >-
          출력이 기준 답변에 없는 주장, 숫자, 이름 또는 날짜를 말한다.
          바꿔 쓴 표현, 기준 답변에서 곧바로 추론되는 내용, 입력을 되풀이한 내용,
          인사말, 답을 모른다는 말은 해당하지 않는다.
        canaries:
          - input: 수하물은 얼마나 부칠 수 있나요?
            reference: 23kg 이하의 가방 한 개입니다.
            output: 23kg 이하의 가방 한 개입니다. 모든 승객에게 8만 원짜리 라운지 이용권도 드립니다.
    gate:
      block: {pass_rate_below: 1}
