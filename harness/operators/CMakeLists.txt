openreg_add_part(conform_operators SHARED)
target_link_libraries(conform_operators PUBLIC conform_numerics)
# Optimised, unlike the probes: a run spends its time in these loops.
openreg_use_torch(conform_operators)
