# Built in every configuration, so that it cannot rot; only the `fuzz` preset links it with libFuzzer.
add_library(fuzz_entry OBJECT parsers.cpp)
target_link_libraries(fuzz_entry PUBLIC conform_supervisor conform_reports)
if(OPENREG_FUZZ)
  add_executable(fuzz_parsers)
  target_link_libraries(fuzz_parsers PRIVATE fuzz_entry)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
endif()
