# TorchServe shows only what is declared here. handlers/metrics.py counts the model metrics.
dimensions:
  - &model "model"
  - &version "version"

ts_metrics:
  counter:
    - {name: Requests2XX, unit: Count, dimensions: [Level, Hostname]}
    - {name: Requests4XX, unit: Count, dimensions: [Level, Hostname]}
    - {name: Requests5XX, unit: Count, dimensions: [Level, Hostname]}
    - name: ts_inference_requests_total
      unit: Count
      dimensions: [model_name, model_version, hostname]
    - name: ts_inference_latency_microseconds
      unit: Microseconds
      dimensions: [model_name, model_version, hostname]
    - name: ts_queue_latency_microseconds
      unit: Microseconds
      dimensions: [model_name, model_version, hostname]

model_metrics:
  counter:
    - {name: befund_answers_total, unit: Count, dimensions: [*model, *version, label_set]}
    - name: befund_labels_total
      unit: Count
      dimensions: [*model, *version, label_set, label, state]
    - {name: befund_errors_total, unit: Count, dimensions: [*model, *version, cause]}
    - {name: befund_stage_seconds_bucket, unit: Count, dimensions: [*model, *version, stage, le]}
    - {name: befund_stage_seconds_count, unit: Count, dimensions: [*model, *version, stage]}
    - {name: befund_stage_seconds_sum, unit: Seconds, dimensions: [*model, *version, stage]}
