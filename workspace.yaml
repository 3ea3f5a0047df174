# For `dagster dev`. It loads the sample project, or the one whose folder MDM_PROJECT names.
load_from:
  - python_module:
      module_name: mdm_platform.definitions
      location_name: mdm
