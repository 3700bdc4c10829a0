# The parts register nothing by themselves, so another library can link them and install its own choice.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM parts ${CMAKE_CURRENT_SOURCE_DIR}/register.cpp)
add_library(openreg_integration OBJECT ${parts})
openreg_use_torch(openreg_integration)
target_link_libraries(openreg_integration PUBLIC openreg_runtime)
openreg_own_headers(openreg_integration)

add_library(openreg_reference SHARED register.cpp)
openreg_use_torch(openreg_reference)
target_link_libraries(openreg_reference PRIVATE openreg_integration)
openreg_install(openreg_reference)

openreg_use_kineto(profiler_plugin.cpp)
if(OPENREG_TORCH_HAS_DISTRIBUTED)
  # It only passes calls on, and c10d's headers are slow to optimise.
  set_source_files_properties(collectives/backend.cpp PROPERTIES
    COMPILE_DEFINITIONS OPENREG_TORCH_HAS_DISTRIBUTED COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()

openreg_compile_together(openreg_integration)
