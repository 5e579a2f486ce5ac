load_from:
  - python_module:
      module_name: weloom_pipeline.definitions
      location_name: weloom
