add_subdirectory(unit)
