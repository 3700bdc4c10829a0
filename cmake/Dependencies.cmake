# Libraries come from the system, or are fetched at pinned versions.

include(FetchContent)
find_package(Threads REQUIRED)

if(OPENREG_PYTHON AND NOT OPENREG_RUNTIME_ONLY)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  # A conda environment has libraries too, whether or not it is activated.
  cmake_path(GET Python_EXECUTABLE PARENT_PATH python_programs)
  list(APPEND CMAKE_PREFIX_PATH ${python_programs}/..)
endif()

function(openreg_download package repository tag sha256 provider)
  message(NOTICE "Downloading ${package} ${tag}. On a machine that cannot, first install ${provider}.")
  FetchContent_Declare(${package} SYSTEM
    URL https://github.com/${repository}/archive/${tag}.tar.gz URL_HASH SHA256=${sha256} ${ARGN})
  FetchContent_MakeAvailable(${package})
endfunction()

function(openreg_require package minimum)
  find_package(${package} ${minimum} CONFIG GLOBAL QUIET)
  if(NOT ${package}_FOUND)
    openreg_download(${package} ${ARGN})
  endif()
endfunction()

if(NOT OPENREG_RUNTIME_ONLY)
  openreg_require(nlohmann_json 3.11 nlohmann/json v3.12.0
    4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187
    "nlohmann-json3-dev (apt) or nlohmann_json (conda-forge)")
  openreg_require(CLI11 2.1 CLIUtils/CLI11 v2.7.2
    46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da
    "libcli11-dev (apt) or cli11 (conda-forge)")
  # Only its headers for Unicode are used. Its own CMake files differ between packages, and build its examples.
  find_path(OPENREG_RAPIDJSON_DIR rapidjson/encodedstream.h NO_CACHE)
  if(NOT OPENREG_RAPIDJSON_DIR)
    openreg_download(rapidjson Tencent/rapidjson 24b5e7a8b27f42fa16b96fc70aade9106cf7102f
      2d2601a82d2d3b7e143a3c8d43ef616671391034bc46891a9816b79cf2d3e7a8
      "rapidjson-dev (apt) or rapidjson (conda-forge)" SOURCE_SUBDIR include)
    FetchContent_GetProperties(rapidjson)
    set(OPENREG_RAPIDJSON_DIR ${rapidjson_SOURCE_DIR}/include)
  endif()
endif()
if(OPENREG_TESTS)
  openreg_require(Catch2 3 catchorg/Catch2 v3.16.0
    0957cae5821b17ce07f0833aaa52b5137643a8382203221f363a8303c109af34
    "catch2 (conda-forge), or set OPENREG_TESTS=OFF")
endif()

# openreg_add_catch_test(NAME SOURCES file... LIBRARIES target...)
function(openreg_add_catch_test name)
  if(NOT OPENREG_TESTS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  openreg_own_headers(${name})
  openreg_compile_together(${name})
  # Catch2's macros are slow to optimise, and tests gain nothing from it.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} Catch2::Catch2WithMain)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
