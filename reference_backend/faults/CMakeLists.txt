file(GLOB edits CONFIGURE_DEPENDS planted/*.cpp reduced/*.cpp)

# register.cpp comes last: it chooses among the edits that the others have offered.
add_library(openreg_faults SHARED invocation.cpp ${edits} register.cpp)
openreg_use_torch(openreg_faults UNOPTIMIZED)
target_link_libraries(openreg_faults PRIVATE openreg_integration)
openreg_own_headers(openreg_faults)
openreg_install(openreg_faults)
openreg_list_names(openreg_faults OPENREG_FAULT ${OPENREG_LIB_DIR}/libopenreg_faults.txt ${edits})

file(GLOB packages CONFIGURE_DEPENDS LIST_DIRECTORIES true openreg_*)
foreach(package IN LISTS packages)
  openreg_stage_python_package(${package})
endforeach()

openreg_compile_together(openreg_faults)
