# Finds Clang's libraries. Debian keeps each version in its own prefix.
file(GLOB adtool_llvm_prefixes /usr/lib/llvm-19 /usr/lib/llvm-2[0-2])
find_package(Clang REQUIRED CONFIG HINTS ${adtool_llvm_prefixes})
if(LLVM_VERSION_MAJOR VERSION_LESS 19)
  message(FATAL_ERROR "adtool needs LLVM 19 or later, but found ${LLVM_PACKAGE_VERSION}; set Clang_DIR")
endif()

add_library(adtool_clang INTERFACE)
target_include_directories(adtool_clang SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})
target_link_libraries(adtool_clang INTERFACE clang-cpp LLVM)

# adtool_add_layer(NAME dependency...) builds the sources in the folder NAME as the library adtool_NAME.
function(adtool_add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(adtool_${name} STATIC ${sources})
  target_include_directories(adtool_${name} PUBLIC "${PROJECT_SOURCE_DIR}/include" PRIVATE .)
  target_link_libraries(adtool_${name} PUBLIC ${ARGN})
  # Clang 19 warns about libstdc++ 12's own std::stable_sort.
  target_compile_options(adtool_${name} PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
  # Clang's parsing is most of the tool's time, so more optimisation would only slow the build.
  target_compile_options(adtool_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

adtool_add_layer(ir)
adtool_add_layer(frontend adtool_ir adtool_clang)
# GCC takes a branch of Clang's LazyOffsetPtr that never runs for a call through a null pointer.
target_compile_options(adtool_frontend PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-nonnull>)
target_precompile_headers(adtool_frontend PRIVATE frontend/clang.h)
set_property(SOURCE frontend/command_line.cpp PROPERTY COMPILE_DEFINITIONS
  ADTOOL_CLANG_PATH="${LLVM_TOOLS_BINARY_DIR}/clang++"
  ADTOOL_CLANG_RESOURCE_DIR="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")
adtool_add_layer(analysis adtool_ir)
adtool_add_layer(transform adtool_analysis)
adtool_add_layer(emit adtool_ir adtool_clang)
adtool_add_layer(driver adtool_frontend adtool_transform adtool_emit)
set_property(SOURCE driver/resources.cpp PROPERTY COMPILE_DEFINITIONS
  ADTOOL_RUNTIME_INCLUDE_DIR="${PROJECT_SOURCE_DIR}/runtime/include")
add_subdirectory(verify)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libgit2 REQUIRED IMPORTED_TARGET libgit2>=1.1)
adtool_add_layer(merge adtool_clang PkgConfig::libgit2)
adtool_add_layer(edit adtool_merge adtool_verify)
