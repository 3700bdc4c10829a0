openreg_add_catch_test(operator_tests
  SOURCES checks_test.cpp fake_device.cpp kernel_facts_test.cpp program_test.cpp search_test.cpp shrink_test.cpp
          tolerances_test.cpp transforms_test.cpp
  LIBRARIES conform_operators)
openreg_use_torch(operator_tests UNOPTIMIZED)
# As the precompiled header was built.
set_target_properties(operator_tests PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(operator_tests PRIVATE -fPIC)
