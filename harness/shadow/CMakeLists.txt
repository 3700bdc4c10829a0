if(NOT OPENREG_PYTHON)
  return()
endif()

openreg_add_part(conform_shadow SHARED)
target_link_libraries(conform_shadow PUBLIC conform_operators)
openreg_use_torch(conform_shadow)
