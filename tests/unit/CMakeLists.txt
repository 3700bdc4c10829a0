openreg_add_catch_test(unit_tests
  SOURCES
    catalog_test.cpp
    causes_test.cpp
    failure_groups_test.cpp
    gate_properties_test.cpp
    json_input_test.cpp
    operator_cases_test.cpp
    plan_test.cpp
    ratchet_test.cpp
    reports_test.cpp
    run_json_test.cpp
    support.cpp
    text_test.cpp
    verdict_test.cpp
  LIBRARIES conform_reports)
