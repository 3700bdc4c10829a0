# Found by pattern, so that a case is added by touching its area's folder alone.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

add_library(conform_cases SHARED ${sources})
set_target_properties(conform_cases PROPERTIES OUTPUT_NAME openreg_conform_cases)
target_link_libraries(conform_cases PUBLIC conform_worker conform_operators)
openreg_use_torch(conform_cases UNOPTIMIZED)
openreg_own_headers(conform_cases)
openreg_install(conform_cases)

# The command line never links libtorch, so it learns the probes' names from this list.
openreg_list_names(conform_cases CONFORM_PROBE ${OPENREG_SHARE_DIR}/probes.txt ${sources})

openreg_stage_data(${CMAKE_CURRENT_SOURCE_DIR})

openreg_compile_together(conform_cases)
