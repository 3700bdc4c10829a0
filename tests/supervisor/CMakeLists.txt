if(NOT OPENREG_TESTS)
  return()
endif()

# Libraries that go wrong in one way each. They are no part of the product, so they stay out of lib/.
function(add_wrong_library name source)
  add_library(wrong_${name} SHARED libraries/${source})
  set_target_properties(wrong_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

function(add_library_that_lacks name symbol)
  add_wrong_library(${name} missing_symbol.cpp)
  target_compile_definitions(wrong_${name} PRIVATE "MISSING_SYMBOL=\"${symbol}\"")
  # The tests lay out a PyTorch of their own there.
  target_link_options(wrong_${name} PRIVATE "LINKER:-rpath,$ORIGIN/torch/lib")
endfunction()

add_library_that_lacks(torch_symbol _ZN3c1014since_replacedEi)
add_library_that_lacks(own_symbol _ZN6vendor6launchERKN2at6TensorE)
add_library_that_lacks(python_symbol PyLong_FromLong)

add_wrong_library(no_device no_device.cpp)

add_wrong_library(dependency dependency.cpp)
target_link_libraries(wrong_dependency PRIVATE wrong_no_device)
set_target_properties(wrong_dependency PROPERTIES SKIP_BUILD_RPATH ON)

add_wrong_library(exit abort_at_exit.cpp)
target_compile_options(wrong_exit PRIVATE -g)

add_wrong_library(kernel crashing_kernel.cpp)
openreg_use_torch(wrong_kernel UNOPTIMIZED)

add_wrong_library(unchecked unchecked_features.cpp)
openreg_use_torch(wrong_unchecked UNOPTIMIZED)
# For torch_compat.h.
target_include_directories(wrong_unchecked PRIVATE $<TARGET_PROPERTY:conform_device,INCLUDE_DIRECTORIES>)
