# Lists the names that a macro defines in some sources, for programs that must not load the library.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  # openreg_list_names(TARGET MACRO OUTPUT source...) writes OUTPUT, a name on each line, with TARGET.
  function(openreg_list_names target macro output)
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DMACRO=${macro} "-DSOURCES=${ARGN}" -DOUTPUT=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      COMMENT "Listing each ${macro}" VERBATIM)
    add_custom_target(${target}_names DEPENDS ${output})
    add_dependencies(${target} ${target}_names)
    openreg_install_file(${output})
  endfunction()
  return()
endif()

cmake_minimum_required(VERSION 3.25)
set(names "")
foreach(source IN LISTS SOURCES)
  file(READ ${source} text)
  string(REGEX MATCHALL "\n${MACRO}\\([a-z0-9_]+" definitions "${text}")
  foreach(definition IN LISTS definitions)
    string(REGEX REPLACE ".*\\(" "" name "${definition}")
    if(name IN_LIST names)
      message(FATAL_ERROR "${source}: there is already a ${MACRO}(${name})")
    endif()
    list(APPEND names ${name})
  endforeach()
endforeach()
list(JOIN names "\n" text)
file(WRITE ${OUTPUT} "${text}\n")
