# The build tree has the shape of an installed one, so programs find their parts the same way in both:
#
#   bin/openreg-conform
#   lib/openreg-conform/           the native host, the worker library, the reference backend
#   lib/openreg-conform/python/    Python packages
#   share/openreg-conform/         cases, schemas and workloads

set(OPENREG_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(OPENREG_LIB_DIR ${PROJECT_BINARY_DIR}/lib/openreg-conform)
set(OPENREG_PYTHON_DIR ${OPENREG_LIB_DIR}/python)
set(OPENREG_SHARE_DIR ${PROJECT_BINARY_DIR}/share/openreg-conform)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${OPENREG_LIB_DIR})
file(MAKE_DIRECTORY ${OPENREG_PYTHON_DIR} ${OPENREG_SHARE_DIR})

# Links each entry of a package's source folder into the tree, so edits need no build
# and compiled modules can sit beside them.
function(openreg_stage_python_package source)
  if(NOT OPENREG_PYTHON)
    return()
  endif()
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source FILENAME package)
  file(MAKE_DIRECTORY ${OPENREG_PYTHON_DIR}/${package})
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${source} ${source}/[a-z]* ${source}/_[a-z]* ${source}/*.py)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${source}/${entry} ${OPENREG_PYTHON_DIR}/${package}/${entry} SYMBOLIC)
  endforeach()
  openreg_install_sources(${source} ${OPENREG_PYTHON_DIR}/${package})
endfunction()

# Links a folder of data into share/.
function(openreg_stage_data source)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${OPENREG_SHARE_DIR}/${name} SYMBOLIC)
  openreg_install_sources(${source} ${OPENREG_SHARE_DIR}/${name})
endfunction()
