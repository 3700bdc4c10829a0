# The native host as a library, which server.py loads once and then forks.
add_library(warm_native_host MODULE ${PROJECT_SOURCE_DIR}/harness/worker/main.cpp)
set_target_properties(warm_native_host PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(warm_native_host PRIVATE LINKER:--no-as-needed)
target_link_libraries(warm_native_host PRIVATE conform_worker conform_cases ${OPENREG_TORCH_LIB_DIR}/libtorch.so)
