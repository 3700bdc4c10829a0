add_library(conform_model STATIC
  case_file.cpp
  catalog.cpp
  corpus.cpp
  failure_groups.cpp
  fingerprint.cpp
  json_input.cpp
  matrix.cpp
  message_json.cpp
  names.cpp
  needs.cpp
  operator_cases.cpp
  operator_entry.cpp
  operator_policy.cpp
  operator_scope.cpp
  plan.cpp
  profiles.cpp
  repro_names.cpp
  run_json.cpp
  settle.cpp
  sweep_file.cpp
  text.cpp
  verdict.cpp
  version.cpp)
target_link_libraries(conform_model PUBLIC nlohmann_json::nlohmann_json)
