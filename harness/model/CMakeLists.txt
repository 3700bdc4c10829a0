add_library(conform_model STATIC
  case_file.cpp
  catalog.cpp
  json_input.cpp
  matrix.cpp
  message_json.cpp
  names.cpp
  needs.cpp
  operator_policy.cpp
  plan.cpp
  profiles.cpp
  run_json.cpp
  settle.cpp
  text.cpp
  verdict.cpp
  version.cpp)
target_link_libraries(conform_model PUBLIC nlohmann_json::nlohmann_json)
