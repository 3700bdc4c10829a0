include(Embed)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(openreg-conform ${sources})
set_target_properties(openreg-conform PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OPENREG_BIN_DIR})
target_link_libraries(openreg-conform PRIVATE conform_supervisor conform_reports CLI11::CLI11)
openreg_own_headers(openreg-conform)
openreg_install(openreg-conform)
openreg_embed(openreg-conform kScriptEnvironment ../harness/operators/reproduce/environment.py)
openreg_embed(openreg-conform kScriptImporting ../harness/python/openreg_conform/importing.py)
openreg_embed(openreg-conform kScriptStandIn ../harness/python/openreg_conform/stand_in.py)
openreg_embed(openreg-conform kScriptBackend ../harness/operators/reproduce/backend.py)
openreg_embed(openreg-conform kScriptChecks ../harness/operators/reproduce/checks.py)

# Then it starts in any environment, whichever C++ library the compiler brought.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ OPENREG_HAS_STATIC_LIBSTDCXX)
if(OPENREG_HAS_STATIC_LIBSTDCXX)
  target_link_options(openreg-conform PRIVATE -static-libstdc++)
endif()

# CLI11 is slow to optimise, and runs once.
set_source_files_properties(options/arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

# A wheel leaves the machine that built it, and its launcher names the interpreter.
set(build_python "")
if(OPENREG_PYTHON AND NOT SKBUILD)
  set(build_python ${Python_EXECUTABLE})
endif()
set_property(SOURCE options/installation.cpp PROPERTY COMPILE_DEFINITIONS
  OPENREG_VERSION="${PROJECT_VERSION}" OPENREG_TORCH_VERSION="${OPENREG_TORCH_VERSION}"
  OPENREG_NEWEST_TORCH="${OPENREG_NEWEST_TORCH}"
  OPENREG_BUILD_PYTHON="${build_python}" OPENREG_HAS_PYTHON=$<BOOL:${OPENREG_PYTHON}>
  OPENREG_IS_WHEEL=$<BOOL:${SKBUILD}>)

openreg_compile_together(openreg-conform)

openreg_stage_data(${CMAKE_CURRENT_SOURCE_DIR}/skeleton)
# The signatures of this PyTorch's kernels.
configure_file(${OPENREG_TORCH_INCLUDE_DIR}/ATen/RegistrationDeclarations.h ${OPENREG_SHARE_DIR}/declarations.txt COPYONLY)
openreg_install_file(${OPENREG_SHARE_DIR}/declarations.txt)
