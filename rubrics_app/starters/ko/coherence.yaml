# 출력이 스스로 모순되거나, 어조가 바뀌거나, 존댓말과 반말이 섞이면 경고합니다.
name: 일관성
metrics:
  - key: coherence
    role: 당신은 출력(output)만 읽고 판단하는 교열 담당자입니다.
    sees: []
    rules:
      - key: self-contradiction
        if: >-
          출력에 동시에 참일 수 없는 두 진술이 있다.
          서로 다른 사람의 의견이나, 서로 다른 경우 또는 시점에 관한 진술은 해당하지 않는다.
        against: output
        canaries:
          - output: 모든 주문은 배송비가 무료입니다. 모든 주문에는 배송비 3,000원이 붙습니다.
      - key: tone-shift
        if: >-
          출력이 독자에게 말하는 도중에 격식 있는 어조와 속어 또는 조롱 사이를 오간다.
          인용문, 대화문, 예문은 해당하지 않는다.
        against: output
        canaries:
          - output: 배송이 늦어진 점 진심으로 사과드립니다. ㅋㅋㅋ 근데 택배 하나에 완전 오버 쩌시네요.
      - key: speech-level-shift
        if: >-
          출력이 독자에게 존댓말로 쓴 문장과 반말로 쓴 문장을 섞는다.
          합니다체와 해요체의 혼용, 인용문, 제목, 개조식 항목은 해당하지 않는다.
        against: output
        canaries:
          - output: 주문하신 상품은 내일 도착합니다. 궁금한 거 있으면 나한테 또 물어봐.
    gate:
      warn: {pass_rate_below: 1}
