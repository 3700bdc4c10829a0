cmake_minimum_required(VERSION 3.25)
project(openreg-conform VERSION 0.1.0 LANGUAGES CXX)

option(OPENREG_PYTHON "Build the Python host and stage the Python packages" ON)
option(OPENREG_TESTS "Build the tests" ON)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Settings)
include(Layout)
include(Dependencies)
include(LibTorch)
if(OPENREG_TESTS)
  enable_testing()
endif()

foreach(part harness/model reports harness/supervisor cli harness/worker cases harness/python
             reference_backend tests/runtime tests/supervisor tests)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
  file(GLOB present CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.tx[t])
endforeach()
