# Talking to the supervisor needs no libtorch.
add_library(conform_worker_process OBJECT channel.cpp child.cpp fork_server.cpp last_words.cpp)
target_link_libraries(conform_worker_process PUBLIC conform_model)

add_library(conform_worker SHARED
  absence.cpp backend.cpp case_runner.cpp compare.cpp dtypes.cpp host.cpp layout.cpp probe.cpp serve.cpp
  statistics.cpp)
set_target_properties(conform_worker PROPERTIES OUTPUT_NAME openreg_conform_worker)
target_link_libraries(conform_worker PUBLIC conform_model PRIVATE conform_worker_process ${CMAKE_DL_LIBS})
openreg_use_torch(conform_worker UNOPTIMIZED)

add_executable(openreg-conform-worker main.cpp)
set_target_properties(openreg-conform-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OPENREG_LIB_DIR})
# Probes register themselves, so nothing here refers to their library. A backend may leave libtorch.so
# to its host, as it can under Python.
target_link_options(openreg-conform-worker PRIVATE LINKER:--no-as-needed)
target_link_libraries(openreg-conform-worker PRIVATE conform_cases ${OPENREG_TORCH_LIB_DIR}/libtorch.so)

openreg_own_headers(conform_worker_process conform_worker)
openreg_install(conform_worker)
openreg_install(openreg-conform-worker)

openreg_compile_together(conform_worker_process conform_worker)
