# Includes are spelt from the root, as in "harness/model/plan.h", but the root is on no include path. A target
# sees the headers of its own folder and of the targets that it links, so an include that goes against the
# arrows of docs/architecture.md does not compile.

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
