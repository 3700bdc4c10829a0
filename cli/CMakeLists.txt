include(Embed)

add_executable(openreg-conform
  arguments.cpp
  catalog_commands.cpp
  config.cpp
  config_draft.cpp
  console.cpp
  earlier_run.cpp
  event_file.cpp
  installation.cpp
  main.cpp
  output_folder.cpp
  progress.cpp
  record_command.cpp
  report_commands.cpp
  run_commands.cpp
  run_options.cpp
  script_opening.cpp
  values.cpp)
set_target_properties(openreg-conform PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OPENREG_BIN_DIR})
target_link_libraries(openreg-conform PRIVATE conform_supervisor conform_reports CLI11::CLI11)
openreg_embed(openreg-conform kReproHelpers ${PROJECT_SOURCE_DIR}/harness/operators/repro_helpers.py)

# CLI11 is slow to optimise, and runs once.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(build_python "")
if(OPENREG_PYTHON)
  set(build_python ${Python_EXECUTABLE})
endif()
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS
  "OPENREG_VERSION=\"${PROJECT_VERSION}\";OPENREG_BUILD_PYTHON=\"${build_python}\"")
