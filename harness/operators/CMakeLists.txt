file(GLOB sources CONFIGURE_DEPENDS *.cpp)

add_library(conform_operators SHARED ${sources})
set_target_properties(conform_operators PROPERTIES OUTPUT_NAME openreg_conform_operators)
target_link_libraries(conform_operators PUBLIC conform_worker)
# Optimised, unlike the probes: a run spends its time in these loops.
openreg_use_torch(conform_operators)
openreg_own_headers(conform_operators)
openreg_install(conform_operators)

openreg_compile_together(conform_operators)
