# `cmake --install` copies the tree of Layout.cmake, which can then be moved as a whole. A wheel has the same
# tree in site-packages/_openreg_conform/, and the Python packages beside that.

set(OPENREG_INSTALL_TREE .)
set(OPENREG_INSTALL_PYTHON lib/openreg-conform/python)
if(SKBUILD)
  set(OPENREG_INSTALL_TREE _openreg_conform)
  set(OPENREG_INSTALL_PYTHON .)
endif()

# Sets `result` to where a folder of the build tree goes.
function(openreg_destination result folder)
  cmake_path(IS_PREFIX OPENREG_PYTHON_DIR ${folder} is_python)
  if(is_python)
    file(RELATIVE_PATH rest ${OPENREG_PYTHON_DIR} ${folder})
    cmake_path(SET destination NORMALIZE ${OPENREG_INSTALL_PYTHON}/${rest})
  else()
    file(RELATIVE_PATH rest ${PROJECT_BINARY_DIR} ${folder})
    cmake_path(SET destination NORMALIZE ${OPENREG_INSTALL_TREE}/${rest})
  endif()
  set(${result} ${destination} PARENT_SCOPE)
endfunction()

# Installs a file that the build writes.
function(openreg_install_file file)
  cmake_path(GET file PARENT_PATH folder)
  openreg_destination(destination ${folder})
  install(FILES ${file} DESTINATION ${destination})
endfunction()

# Installs the contents of a source folder that is staged as `folder`.
function(openreg_install_sources source folder)
  openreg_destination(destination ${folder})
  install(DIRECTORY ${source}/ DESTINATION ${destination}
          REGEX "/(__pycache__|CMakeLists[.]txt|[^/]*[.](cpp|h))$" EXCLUDE)
endfunction()

# Installs a program or library, with a run path that leads to our libraries and to libtorch.
function(openreg_install target)
  get_target_property(folder ${target} RUNTIME_OUTPUT_DIRECTORY)
  if(NOT folder)
    get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)
  endif()
  openreg_destination(destination ${folder})
  openreg_destination(libraries ${OPENREG_LIB_DIR})

  set(folders ${libraries})
  if(SKBUILD)
    list(APPEND folders ${OPENREG_TORCH_FROM_SITE})
  endif()
  set(run_path "")
  foreach(entry IN LISTS folders)
    # Deep enough for an entry that leads out of site-packages.
    cmake_path(SET entry NORMALIZE /prefix/lib/python/site/${entry})
    file(RELATIVE_PATH relative /prefix/lib/python/site/${destination} ${entry})
    list(APPEND run_path $ORIGIN/${relative})
  endforeach()
  if(NOT SKBUILD)
    list(APPEND run_path ${OPENREG_TORCH_LIB_DIR})
  endif()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${run_path}")
  # So that LD_LIBRARY_PATH can name another place for libtorch.
  target_link_options(${target} PRIVATE LINKER:--enable-new-dtags)
  install(TARGETS ${target} DESTINATION ${destination})

  if(SKBUILD)
    # conda's compilers add their own environment, whose PyTorch would be used wherever the wheel went.
    list(JOIN run_path : run_path)
    install(CODE "file(RPATH_SET NEW_RPATH [[${run_path}]]
      FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${destination}/$<TARGET_FILE_NAME:${target}>\")")
  endif()
endfunction()
