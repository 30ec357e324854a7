# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 5m

tests:
  - name: a healthy service raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="eigendigits", instance="a"}', values: 1x120 }
      - { series: 'eigendigits_requests_total{route="/classify", code="200"}', values: 0+100x120 }
      - { series: 'eigendigits_requests_total{route="/classify", code="422"}', values: 0+50x120 }
      - { series: 'eigendigits_requests_total{route="/classify", code="503"}', values: 0+1x120 }
      - { series: 'eigendigits_request_seconds_bucket{route="/classify", le="0.1"}', values: 0+99x120 }
      - { series: 'eigendigits_request_seconds_bucket{route="/classify", le="+Inf"}', values: 0+100x120 }
      - { series: eigendigits_model_load_failures_total, values: 0x120 }
      - { series: 'eigendigits_answers_total{model="digits", label="7", status="ok"}', values: 0+97x120 }
      - { series: 'eigendigits_answers_total{model="digits", label="7", status="uncertain"}', values: 0+3x120 }
      - { series: 'eigendigits_answers_total{model="quiet", label="7", status="uncertain"}', values: 0+1x120 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 2h, exp_samples: [] }

  - name: a replica stops answering
    interval: 1m
    input_series:
      - { series: 'up{job="eigendigits", instance="a"}', values: 1 0x10 }
    alert_rule_test:
      - alertname: EigenDigitsDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, job: eigendigits, instance: a }
            exp_annotations: { summary: "a does not answer, or refuses the scraper's key." }

  - name: the very first 500 is told, then forgotten, and so is a later one
    interval: 1m
    input_series:
      - { series: 'eigendigits_requests_total{code="500", instance="a"}', values: _x4 1x40 2x10 }
    alert_rule_test:
      - alertname: EigenDigitsFailing
        eval_time: 5m
        exp_alerts: &failing
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: a has answered 500. Its log has the cause. }
      - { alertname: EigenDigitsFailing, eval_time: 30m, exp_alerts: [] }
      - { alertname: EigenDigitsFailing, eval_time: 50m, exp_alerts: *failing }

  - name: a fifth of requests are refused, and a tenth are slow
    interval: 1m
    input_series:
      - { series: 'eigendigits_requests_total{route="/classify", code="200"}', values: 0+80x20 }
      - { series: 'eigendigits_requests_total{route="/classify", code="503"}', values: 0+20x20 }
      - { series: 'eigendigits_requests_total{route="/healthz", code="200"}', values: 0+900x20 }
      - { series: 'eigendigits_request_seconds_bucket{route="/classify", le="2.5"}', values: 0+90x20 }
      - { series: 'eigendigits_request_seconds_bucket{route="/classify", le="5.0"}', values: 0+100x20 }
      - { series: 'eigendigits_request_seconds_bucket{route="/classify", le="+Inf"}', values: 0+100x20 }
    alert_rule_test:
      - alertname: EigenDigitsOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: 20% of requests get 503. Add replicas. }
      - alertname: EigenDigitsSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: One /classify in twenty takes over 2.5 s. }

  - name: a damaged version is promoted
    interval: 1m
    input_series:
      - { series: 'eigendigits_model_load_failures_total{instance="a"}', values: 0x5 1x5 }
    alert_rule_test:
      - alertname: EigenDigitsVersionRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: a refused a version. Run `eigendigits models verify`. }

  - name: a quarter of the pictures are unfamiliar, not counting blanks
    interval: 1m
    input_series:
      - { series: 'eigendigits_answers_total{model="digits", label="7", status="ok"}', values: 0+75x60 }
      - { series: 'eigendigits_answers_total{model="digits", label="7", status="unfamiliar"}', values: 0+25x60 }
      - { series: 'eigendigits_answers_total{model="digits", status="blank"}', values: 0+500x60 }
    alert_rule_test:
      - alertname: EigenDigitsDoubtful
        eval_time: 1h
        exp_alerts:
          - exp_labels: { severity: warning, model: digits }
            exp_annotations: { summary: digits doubts 25% of its answers. }

  - name: after a day, ones go from a third of the answers to two thirds
    interval: 5m
    input_series:
      - { series: 'eigendigits_answers_total{model="digits", label="0", status="ok"}', values: 0+100x330 }
      - { series: 'eigendigits_answers_total{model="digits", label="2", status="ok"}', values: 0+100x330 }
      - { series: 'eigendigits_answers_total{model="digits", label="1", status="ok"}', values: 0+100x300 30400+400x29 }
    alert_rule_test:
      - { alertname: EigenDigitsLabelDrift, eval_time: 25h, exp_alerts: [] }
      - alertname: EigenDigitsLabelDrift
        eval_time: 27h
        exp_alerts:
          - exp_labels: { severity: warning, model: digits, label: "1" }
            exp_annotations: { summary: The share of 1 in digits is far from yesterday's. }
