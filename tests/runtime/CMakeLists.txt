openreg_add_catch_test(runtime_test
  SOURCES device_test.cpp memory_test.cpp stream_test.cpp
  LIBRARIES openreg_runtime)
