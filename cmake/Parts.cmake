# Includes are spelt from the root, as in "harness/catalog/plan.h", but the root is on no include path. A target
# sees the headers of its own folder and of the targets that it links, so an include that goes against the
# arrows of docs/contributing/architecture.md does not compile.

# Shows the headers under the current folder to these targets, and to those that link them.
function(openreg_own_headers)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ name ${folder})
  set(root ${PROJECT_BINARY_DIR}/headers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  foreach(target IN LISTS ARGN)
    target_include_directories(${target} PUBLIC ${root})
  endforeach()
endfunction()

# openreg_add_part(TARGET STATIC|SHARED [EXCEPT file...]) makes a library of the sources under the current folder.
function(openreg_add_part target kind)
  cmake_parse_arguments(ARG "" "" EXCEPT ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources "" ${ARG_EXCEPT})
  add_library(${target} ${kind} ${sources})
  openreg_own_headers(${target})
  openreg_compile_together(${target})
  if(kind STREQUAL SHARED)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME openreg_${target})
    openreg_install(${target})
  endif()
endfunction()
