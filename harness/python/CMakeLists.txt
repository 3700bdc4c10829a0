if(NOT OPENREG_PYTHON)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
Python_add_library(conform_python MODULE WITH_SOABI ${sources})
set_target_properties(conform_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${OPENREG_PYTHON_DIR}/openreg_conform
  CXX_VISIBILITY_PRESET hidden)
# Probes register themselves, so nothing here refers to their library.
target_link_options(conform_python PRIVATE LINKER:--no-as-needed)
target_link_libraries(conform_python PRIVATE conform_worker conform_cases conform_shadow ${OPENREG_TORCH_PYTHON_LIBRARY})
target_include_directories(conform_python SYSTEM PRIVATE ${OPENREG_PYBIND11_DIR})
openreg_use_torch(conform_python UNOPTIMIZED)
openreg_own_headers(conform_python)
openreg_install(conform_python)

openreg_stage_python_package(openreg_conform)
file(CONFIGURE OUTPUT ${OPENREG_PYTHON_DIR}/openreg_conform/built_for.json CONTENT [[
{ "python": "@Python_VERSION_MAJOR@.@Python_VERSION_MINOR@", "torch": "@OPENREG_TORCH_VERSION@" }
]] @ONLY)
openreg_install_file(${OPENREG_PYTHON_DIR}/openreg_conform/built_for.json)

# What an installer would write, so that pytest finds the plugin in the build tree too.
set(metadata ${OPENREG_PYTHON_DIR}/openreg_conform-${PROJECT_VERSION}.dist-info)
file(CONFIGURE OUTPUT ${metadata}/METADATA
  CONTENT "Metadata-Version: 2.1\nName: openreg-conform\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT ${metadata}/entry_points.txt
  CONTENT "[pytest11]\nopenreg_conform = openreg_conform.pytest_plugin\n")
if(NOT SKBUILD)
  install(DIRECTORY ${metadata} DESTINATION ${OPENREG_INSTALL_PYTHON})
endif()

# The bundled workloads are recorded with the PyTorch of this build.
set(script ${PROJECT_SOURCE_DIR}/cases/workload/bundled.py)
add_custom_command(OUTPUT ${OPENREG_SHARE_DIR}/workloads/decoder_training.workload
  COMMAND ${CMAKE_COMMAND} -E env --modify PYTHONPATH=path_list_prepend:${OPENREG_PYTHON_DIR}
          TORCH_DEVICE_BACKEND_AUTOLOAD=0 ${Python_EXECUTABLE} -B ${script} ${OPENREG_SHARE_DIR}/workloads
  DEPENDS conform_python conform_operators ${script} openreg_conform/origin.py
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Recording the bundled workloads"
  VERBATIM)
add_custom_target(conform_workloads ALL DEPENDS ${OPENREG_SHARE_DIR}/workloads/decoder_training.workload)
openreg_install_sources(${OPENREG_SHARE_DIR}/workloads ${OPENREG_SHARE_DIR}/workloads)

openreg_compile_together(conform_python)
