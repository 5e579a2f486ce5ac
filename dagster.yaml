# Read by a bare `dagster dev` here. `weloom ui` uses the instance in storage/dagster instead.
telemetry:
  enabled: false
nux:
  enabled: false
