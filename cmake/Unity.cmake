# Most of a build goes on the same headers and templates, once for each file, so each part is compiled as one.
# CMake's own UNITY_BUILD spells out the checkout's path, which keeps ccache from serving another checkout.

# Joins the sources that these targets have under the current folder, but for those with flags of their own.
function(openreg_compile_together)
  if(NOT OPENREG_UNITY)
    return()
  endif()
  foreach(target IN LISTS ARGN)
    set(includes "")
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source)
      get_source_file_property(generated ${source} GENERATED)
      get_source_file_property(options ${source} COMPILE_OPTIONS)
      get_source_file_property(definitions ${source} COMPILE_DEFINITIONS)
      if(NOT (generated OR options OR definitions))
        set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
        file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${source})
        string(APPEND includes "#include \"${name}\"  // NOLINT(bugprone-suspicious-include)\n")
      endif()
    endforeach()
    set(joined ${CMAKE_CURRENT_BINARY_DIR}/${target}.unity.cpp)
    file(CONFIGURE OUTPUT ${joined} CONTENT "${includes}")
    # GCC takes each included source for a header.
    set_source_files_properties(${joined} PROPERTIES COMPILE_OPTIONS
      "-iquote;${CMAKE_CURRENT_SOURCE_DIR};$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
    target_sources(${target} PRIVATE ${joined})
  endforeach()
endfunction()
