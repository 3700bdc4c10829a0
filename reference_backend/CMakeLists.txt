add_subdirectory(runtime)
add_subdirectory(integration)
if(OPENREG_FAULTS)
  add_subdirectory(faults)
endif()

openreg_stage_python_package(python/openreg_frontend)
openreg_stage_python_package(python/openreg_reference)
