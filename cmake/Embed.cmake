# openreg_embed(TARGET NAME FILE) compiles FILE into TARGET, and again whenever it changes. Declare it as
#   namespace conform { extern const std::string_view NAME; }

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${INPUT}" hex HEX)
  string(LENGTH "${hex}" digits)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  file(WRITE "${OUTPUT}"
    "#include <string_view>\n"
    "namespace conform {\n"
    "extern const std::string_view ${NAME}(\"${bytes}\", ${digits} / 2);\n"
    "}\n")
  return()
endif()

function(openreg_embed target name file)
  cmake_path(ABSOLUTE_PATH file)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${file} -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
