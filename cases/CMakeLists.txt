file(GLOB extension RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} extension/*.cpp)
openreg_add_part(conform_cases SHARED EXCEPT ${extension})
target_link_libraries(conform_cases PUBLIC conform_probe conform_operators)
openreg_use_torch(conform_cases UNOPTIMIZED)

# The command line never links libtorch, so it learns the probes' names from this list.
file(GLOB_RECURSE sources *.cpp)
openreg_list_names(conform_cases CONFORM_PROBE ${OPENREG_SHARE_DIR}/probes.txt ${sources})

openreg_stage_data(${CMAKE_CURRENT_SOURCE_DIR})

if(OPENREG_PYTHON)
  add_subdirectory(extension)
endif()
