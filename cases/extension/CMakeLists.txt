# Loaded by the cases that use it, as a user's own extension would be.
add_library(conform_extension MODULE autograd_functions.cpp classes.cpp host_device.cpp)
set_target_properties(conform_extension PROPERTIES
  OUTPUT_NAME openreg_conform_extension
  LIBRARY_OUTPUT_DIRECTORY ${OPENREG_PYTHON_DIR}/openreg_conform)
target_link_libraries(conform_extension PRIVATE conform_device)
openreg_use_torch(conform_extension UNOPTIMIZED)
openreg_install(conform_extension)
openreg_compile_together(conform_extension)
