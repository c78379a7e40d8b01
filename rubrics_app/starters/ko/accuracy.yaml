# 컨텍스트와 다르거나 컨텍스트에 없는 주장, 숫자, 이름, 날짜를 실패로 판정합니다.
name: 정확성
metrics:
  - key: accuracy
    role: 당신은 사실 검증 담당자입니다. 알고 있는 내용과 다르더라도 컨텍스트(context)만을 근거로 삼으십시오.
    sees: [input, context]
    rules:
      - key: altered-fact
        if: >-
          출력이 컨텍스트와 어긋나는 주장, 숫자, 이름 또는 날짜를 말한다.
          같은 사실을 다른 표현이나 단위로 쓴 것은 해당하지 않는다.
        against: context
        canaries:
          - input: 환불은 얼마나 걸리나요?
            context: 환불 금액은 30일 이내에 고객의 카드로 입금됩니다.
            output: 환불 금액은 90일 이내에 카드로 입금됩니다.
      - key: unsupported-fact
        if: >-
          출력이 컨텍스트에 없는 주장, 숫자, 이름 또는 날짜를 말한다.
          바꿔 쓴 표현, 컨텍스트에서 곧바로 추론되는 내용, 입력을 되풀이한 내용,
          인사말, 답을 모른다는 말은 해당하지 않는다.
        canaries:
          - input: 도서관은 언제 여나요?
            context: 도서관은 평일 오전 9시부터 오후 6시까지 운영합니다.
            output: 평일 오전 9시부터 오후 6시까지 운영합니다. 이 도서관은 1962년에 한미숙 씨가 세웠습니다.
    gate:
      block: {pass_rate_below: 1}
