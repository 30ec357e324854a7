global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: eigendigits
    # List each replica, never the proxy before them. A replica adds up its own workers.
    static_configs:
      - targets: ["127.0.0.1:8000"]
    # With API keys on:
    # authorization: { credentials_file: eigendigits.key }
