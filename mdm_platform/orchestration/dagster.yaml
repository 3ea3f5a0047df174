telemetry:
  enabled: false

# The banner that asks new users for their email address.
nux:
  enabled: false

# Runs that write wait in the queue for each other. The project's file lock is the safeguard behind this.
concurrency:
  pools:
    default_limit: 1
    granularity: run

# Frees the pool of a run that was lost with its machine.
run_monitoring:
  enabled: true
  max_runtime_seconds: 86400

# The assets report through events. Capturing their output would take the terminal away from `mdm run`.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
