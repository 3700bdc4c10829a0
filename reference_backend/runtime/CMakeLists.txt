add_library(openreg_runtime STATIC arena.cpp capture.cpp device.cpp memory.cpp scheduler.cpp stream.cpp trace.cpp)
target_link_libraries(openreg_runtime PUBLIC Threads::Threads)
openreg_own_headers(openreg_runtime)

openreg_compile_together(openreg_runtime)
