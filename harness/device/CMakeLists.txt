openreg_use_kineto(profiler.cpp)
openreg_add_part(conform_device SHARED)
target_link_libraries(conform_device PUBLIC conform_protocol PRIVATE ${CMAKE_DL_LIBS})
openreg_use_torch(conform_device UNOPTIMIZED)
