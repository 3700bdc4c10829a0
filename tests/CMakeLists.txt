add_subdirectory(runtime)
add_subdirectory(supervisor)
add_subdirectory(unit)
