# Libraries come from the system, or are fetched at pinned versions.

include(FetchContent)
find_package(Threads REQUIRED)

function(openreg_require package minimum repository tag)
  FetchContent_Declare(${package} SYSTEM
    URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz
    FIND_PACKAGE_ARGS ${minimum} CONFIG GLOBAL)
  FetchContent_MakeAvailable(${package})
endfunction()

if(NOT OPENREG_RUNTIME_ONLY)
  openreg_require(nlohmann_json 3.11 nlohmann/json v3.12.0)
  openreg_require(CLI11 2.1 CLIUtils/CLI11 v2.5.0)
endif()
if(OPENREG_TESTS)
  openreg_require(Catch2 3 catchorg/Catch2 v3.8.1)
endif()

if(OPENREG_PYTHON AND NOT OPENREG_RUNTIME_ONLY)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED HINTS ${Python_SITELIB}/pybind11/share/cmake)
endif()

# openreg_add_catch_test(NAME SOURCES file... LIBRARIES target...)
function(openreg_add_catch_test name)
  if(NOT OPENREG_TESTS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  # Catch2's macros are slow to optimise, and tests gain nothing from it.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} Catch2::Catch2WithMain)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
