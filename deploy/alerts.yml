groups:
  - name: service
    rules:
      - alert: EigenDigitsDown
        expr: up{job="eigendigits"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scraper's key."

      # A counter appears with its first count, which increase() alone would miss.
      - alert: EigenDigitsFailing
        expr: |
          sum by (instance) (
            (
              eigendigits_requests_total{code="500"}
                unless last_over_time(eigendigits_requests_total{code="500"}[1h] offset 10m)
            ) or increase(eigendigits_requests_total{code="500"}[10m])
          ) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has answered 500. Its log has the cause."

      - alert: EigenDigitsOverloaded
        expr: |
          sum(rate(eigendigits_requests_total{code="503"}[5m]))
            / sum(rate(eigendigits_requests_total{route!~"/healthz|/readyz|/metrics|/v2/health/.*"}[5m]))
            > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get 503. Add replicas."

      - alert: EigenDigitsSlow
        expr: |
          histogram_quantile(
            0.95, sum by (le) (rate(eigendigits_request_seconds_bucket{route="/classify"}[5m]))
          ) > 2.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One /classify in twenty takes over 2.5 s.

  - name: model
    rules:
      - alert: EigenDigitsVersionRefused
        expr: increase(eigendigits_model_load_failures_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused a version. Run `eigendigits models verify`."

      - record: model_label:eigendigits_answers:increase1h
        expr: sum by (model, label) (increase(eigendigits_answers_total{status!="blank"}[1h]))

      # Under 500 answers an hour, shares say more about chance than about the pictures.
      - record: model:eigendigits_answers:busy1h
        expr: sum by (model) (model_label:eigendigits_answers:increase1h) >= 500

      - record: model_label:eigendigits_answers:share1h
        expr: |
          model_label:eigendigits_answers:increase1h
            / on (model) group_left model:eigendigits_answers:busy1h

      - alert: EigenDigitsDoubtful
        expr: |
          sum by (model) (increase(eigendigits_answers_total{status=~"uncertain|unfamiliar"}[1h]))
            / model:eigendigits_answers:busy1h > 0.15
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} doubts {{ $value | humanizePercentage }} of its answers."

      - alert: EigenDigitsLabelDrift
        expr: |
          abs(
            model_label:eigendigits_answers:share1h
              - model_label:eigendigits_answers:share1h offset 1d
          ) > 0.2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The share of {{ $labels.label }} in {{ $labels.model }} is far from yesterday's."
