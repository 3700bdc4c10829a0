# Finds the PyTorch of the interpreter, or a libtorch in CMAKE_PREFIX_PATH, and defines `openreg::torch`.
# find_package(Torch) is avoided: it fails on a CUDA wheel when no toolkit is installed.

if(OPENREG_PYTHON)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE torch_package OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "${Python_EXECUTABLE} has no PyTorch. Install it there, set Python_EXECUTABLE, "
                        "or use the `native` preset with a libtorch in CMAKE_PREFIX_PATH.")
  endif()
  set(torch_cpu ${torch_package}/lib/libtorch_cpu.so)
else()
  find_library(torch_cpu torch_cpu NO_CACHE)
  if(NOT torch_cpu)
    message(FATAL_ERROR "No libtorch found. Add its folder to CMAKE_PREFIX_PATH.")
  endif()
endif()

# On conda the package holds symlinks; the libraries and most headers are under the prefix.
file(REAL_PATH ${torch_cpu} torch_cpu)
cmake_path(GET torch_cpu PARENT_PATH OPENREG_TORCH_LIB_DIR)
cmake_path(GET OPENREG_TORCH_LIB_DIR PARENT_PATH torch_root)
set(OPENREG_TORCH_INCLUDE_DIR ${torch_root}/include)
# The way from site-packages to those libraries, in any environment of this kind.
set(OPENREG_TORCH_FROM_SITE ../..)
if(torch_root MATCHES "/torch$")
  set(OPENREG_TORCH_FROM_SITE torch/lib)
endif()
set(OPENREG_TORCH_PYTHON_LIBRARY ${torch_package}/lib/libtorch_python.so)

file(GLOB version_headers ${OPENREG_TORCH_INCLUDE_DIR}/torch/headeronly/version.h
                          ${OPENREG_TORCH_INCLUDE_DIR}/torch/csrc/api/include/torch/version.h)
foreach(header IN LISTS version_headers)
  file(READ ${header} text)
  if(text MATCHES "define TORCH_VERSION[ \\\n]+\"([^\"]+)\"")
    set(OPENREG_TORCH_VERSION ${CMAKE_MATCH_1})
  endif()
endforeach()
if(NOT OPENREG_TORCH_VERSION)
  message(FATAL_ERROR "${OPENREG_TORCH_INCLUDE_DIR} lacks PyTorch's headers.")
endif()
if(OPENREG_TORCH_VERSION VERSION_LESS 2.10)
  message(FATAL_ERROR "${torch_root} holds PyTorch ${OPENREG_TORCH_VERSION}, and 2.10 is the oldest that will do.")
endif()
set(OPENREG_NEWEST_TORCH 2.16)
string(REGEX MATCH "^[0-9]+[.][0-9]+" torch_minor ${OPENREG_TORCH_VERSION})
if(torch_minor VERSION_GREATER OPENREG_NEWEST_TORCH)
  message(NOTICE "warning: PyTorch ${torch_minor} is newer than ${OPENREG_NEWEST_TORCH}, the newest that this "
                 "release was tested with")
endif()

# PyTorch's own copy comes first: the two sides of a binding must agree on pybind11's internals.
if(OPENREG_PYTHON)
  find_path(OPENREG_PYBIND11_DIR pybind11/pybind11.h NO_CACHE
            HINTS ${OPENREG_TORCH_INCLUDE_DIR} ${torch_package}/include ${Python_SITELIB}/pybind11/include
            NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH)
  if(NOT OPENREG_PYBIND11_DIR)
    message(FATAL_ERROR "This PyTorch comes without pybind11. Install the version that it was built with.")
  endif()
endif()

# A PyTorch may be built without these parts, and still ship their headers.
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${torch_cpu}
                COMMAND grep -o -e _ZN4c10d7BackendC2Eii -e PrivateUse1ProfilerRegistry8instance
                OUTPUT_VARIABLE optional_symbols)
string(REGEX MATCH c10d OPENREG_TORCH_HAS_DISTRIBUTED "${optional_symbols}")
if(optional_symbols MATCHES ProfilerRegistry AND EXISTS ${OPENREG_TORCH_INCLUDE_DIR}/fmt)
  find_path(OPENREG_KINETO_DIR IActivityProfiler.h NO_CACHE NO_DEFAULT_PATH
            PATHS ${OPENREG_TORCH_INCLUDE_DIR}/kineto ${torch_package}/include/kineto)
endif()

# Compiles a source file with Kineto's headers and USE_KINETO, where a backend can have a plugin.
function(openreg_use_kineto source)
  if(OPENREG_KINETO_DIR)
    set_source_files_properties(${source} PROPERTIES
      COMPILE_DEFINITIONS USE_KINETO COMPILE_OPTIONS "-isystem;${OPENREG_KINETO_DIR}")
  endif()
endfunction()

add_library(openreg_torch INTERFACE)
add_library(openreg::torch ALIAS openreg_torch)
target_include_directories(openreg_torch SYSTEM INTERFACE
  ${OPENREG_TORCH_INCLUDE_DIR} ${OPENREG_TORCH_INCLUDE_DIR}/torch/csrc/api/include)
target_link_libraries(openreg_torch INTERFACE ${torch_cpu} ${OPENREG_TORCH_LIB_DIR}/libc10.so Threads::Threads)
# libtorch's own dependencies are its business, and may be out of the linker's sight.
target_link_options(openreg_torch INTERFACE LINKER:--allow-shlib-undefined)

# One precompiled header for each optimisation level: compilers will not share one between them.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
foreach(kind optimized plain)
  add_library(openreg_precompiled_${kind} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_link_libraries(openreg_precompiled_${kind} PRIVATE openreg::torch)
  target_precompile_headers(openreg_precompiled_${kind} PRIVATE
    <ATen/Context.h> <ATen/core/Tensor.h> <ATen/core/dispatch/Dispatcher.h> <ATen/ops/empty.h>
    <c10/core/DeviceGuard.h> <c10/core/StreamGuard.h> <torch/library.h> <filesystem>)
  if(OPENREG_CCACHE_SETTINGS)
    # A precompiled header names its build folder, so it alone has cache entries for each folder. The files that
    # use it are keyed by this checksum file in its place, and by the headers that went into it.
    set_target_properties(openreg_precompiled_${kind} PROPERTIES CXX_COMPILER_LAUNCHER
      "env;${OPENREG_CCACHE_SETTINGS};CCACHE_NAMESPACE=${OPENREG_PRECOMPILED_OF};${CCACHE}")
    file(TIMESTAMP ${torch_cpu} installed)
    foreach(suffix pch gch)
      file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CMakeFiles/openreg_precompiled_${kind}.dir/cmake_pch.hxx.${suffix}.sum
           CONTENT "${kind} ${torch_cpu} ${installed}\n")
    endforeach()
  endif()
endforeach()
target_link_libraries(openreg_precompiled_plain PRIVATE nlohmann_json::nlohmann_json)
target_precompile_headers(openreg_precompiled_plain PRIVATE <nlohmann/json.hpp>)
target_compile_options(openreg_precompiled_plain PRIVATE -O0)

# Gives a target libtorch and its precompiled header. UNOPTIMIZED suits code that only
# calls into libtorch, such as probes: it compiles much sooner and runs as fast.
function(openreg_use_torch target)
  cmake_parse_arguments(ARG "UNOPTIMIZED" "" "" ${ARGN})
  target_link_libraries(${target} PUBLIC openreg::torch)
  # CMake would define <target>_EXPORTS, which the precompiled header was not built with.
  set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "")
  if(ARG_UNOPTIMIZED)
    target_compile_options(${target} PRIVATE -O0)
    target_precompile_headers(${target} REUSE_FROM openreg_precompiled_plain)
  else()
    target_precompile_headers(${target} REUSE_FROM openreg_precompiled_optimized)
  endif()
endfunction()
