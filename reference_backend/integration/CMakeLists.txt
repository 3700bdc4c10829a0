# The parts register nothing by themselves, so another library can link them and install its own choice.
add_library(openreg_integration OBJECT
  allocator.cpp
  arithmetic.cpp
  c_api.cpp
  copy.cpp
  device_pool.cpp
  factories.cpp
  fallback.cpp
  guard.cpp
  hooks.cpp
  host_allocator.cpp
  install.cpp
  launch.cpp
  parts.cpp
  storage.cpp)
openreg_use_torch(openreg_integration)
target_link_libraries(openreg_integration PUBLIC openreg_runtime)

add_library(openreg_reference SHARED register.cpp)
openreg_use_torch(openreg_reference)
target_link_libraries(openreg_reference PRIVATE openreg_integration)
