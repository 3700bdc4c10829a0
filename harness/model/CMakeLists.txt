add_library(conform_model STATIC
  baseline.cpp
  baseline_review.cpp
  baseline_update.cpp
  case_file.cpp
  catalog.cpp
  comparison.cpp
  corpus.cpp
  failure_groups.cpp
  fingerprint.cpp
  json_input.cpp
  matrix.cpp
  merge.cpp
  message_json.cpp
  names.cpp
  needs.cpp
  operator_cases.cpp
  operator_entry.cpp
  operator_policy.cpp
  operator_repeats.cpp
  operator_scope.cpp
  patterns.cpp
  plan.cpp
  profiles.cpp
  recording.cpp
  repro_names.cpp
  run_json.cpp
  settle.cpp
  sweep_file.cpp
  text.cpp
  typed_text.cpp
  verdict.cpp
  version.cpp
  workloads.cpp)
target_link_libraries(conform_model PUBLIC nlohmann_json::nlohmann_json)
openreg_own_headers(conform_model)

openreg_compile_together(conform_model)
