pools:
  - &slow {name: a, selector: "zone in (a, b),cores>8", gracePeriod: 10s}
  - <<: *slow
    name: b
    selector: {}
