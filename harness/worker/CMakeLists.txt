openreg_add_part(conform_worker SHARED EXCEPT main.cpp)
target_link_libraries(conform_worker PUBLIC conform_probe PRIVATE conform_operators)
openreg_use_torch(conform_worker UNOPTIMIZED)

add_executable(openreg-conform-worker main.cpp)
set_target_properties(openreg-conform-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OPENREG_LIB_DIR})
# Probes register themselves, so nothing here refers to their library. A backend may leave libtorch.so
# to its host, as it can under Python.
target_link_options(openreg-conform-worker PRIVATE LINKER:--no-as-needed)
target_link_libraries(openreg-conform-worker PRIVATE conform_worker conform_cases ${OPENREG_TORCH_LIB_DIR}/libtorch.so)
openreg_install(openreg-conform-worker)
