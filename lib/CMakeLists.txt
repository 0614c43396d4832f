# Finds Clang's libraries. Debian keeps each version in its own prefix.
set(ADTOOL_LLVM_VERSION "" CACHE STRING "The major version of LLVM to build against; by default, the oldest from 19")
file(GLOB adtool_llvm_prefixes /usr/lib/llvm-19 /usr/lib/llvm-2[0-2])
if(ADTOOL_LLVM_VERSION)
  set(adtool_llvm_prefixes /usr/lib/llvm-${ADTOOL_LLVM_VERSION})
endif()
find_package(Clang REQUIRED CONFIG HINTS ${adtool_llvm_prefixes})
if(LLVM_VERSION_MAJOR VERSION_LESS 19)
  message(FATAL_ERROR "adtool needs LLVM 19 or later, but found ${LLVM_PACKAGE_VERSION}; set Clang_DIR")
elseif(ADTOOL_LLVM_VERSION AND NOT LLVM_VERSION_MAJOR EQUAL ADTOOL_LLVM_VERSION)
  message(FATAL_ERROR "LLVM ${ADTOOL_LLVM_VERSION} was asked for, but ${LLVM_PACKAGE_VERSION} was found; set Clang_DIR")
endif()

add_library(adtool_clang INTERFACE)
target_include_directories(adtool_clang SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})
target_link_libraries(adtool_clang INTERFACE clang-cpp LLVM)

# adtool_add_layer(NAME dependency...) builds the sources in the folder NAME as the library adtool_NAME.
function(adtool_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(adtool_${name} STATIC ${sources})
  target_include_directories(adtool_${name} PUBLIC "${PROJECT_SOURCE_DIR}/include" PRIVATE .)
  target_link_libraries(adtool_${name} PUBLIC ${ARGN})
  # Clang 19 warns about libstdc++ 12's own std::stable_sort.
  target_compile_options(adtool_${name} PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
  # Clang's parsing is most of the tool's time, so more optimisation would only slow the build.
  target_compile_options(adtool_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

adtool_add_layer(ir)
adtool_add_layer(host adtool_clang)
target_compile_definitions(adtool_host PRIVATE ADTOOL_BUILT_BY="${CMAKE_CXX_COMPILER}")
adtool_add_layer(frontend adtool_ir adtool_host adtool_clang)
# GCC takes a branch of Clang's LazyOffsetPtr that never runs for a call through a null pointer.
target_compile_options(adtool_frontend PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-nonnull>)
target_precompile_headers(adtool_frontend PRIVATE frontend/clang.h)
# It is never run. Where the project's compiler cannot be asked, Clang looks for libc++ beside it.
set_property(SOURCE frontend/command_line.cpp PROPERTY COMPILE_DEFINITIONS
  ADTOOL_CLANG_PATH="${LLVM_TOOLS_BINARY_DIR}/clang++")
find_path(clang_headers __stddef_max_align_t.h NO_CACHE NO_DEFAULT_PATH REQUIRED
          PATHS "${LLVM_LIBRARY_DIR}" "${LLVM_INSTALL_PREFIX}/lib" PATH_SUFFIXES clang/${LLVM_VERSION_MAJOR}/include)
adtool_provide(tool "${clang_headers}" lib/adtool/clang/include)
adtool_add_layer(analysis adtool_ir)
adtool_add_layer(optimize adtool_analysis)
adtool_add_layer(transform adtool_analysis adtool_optimize)
adtool_add_layer(emit adtool_ir adtool_clang)
adtool_add_layer(driver adtool_frontend adtool_transform adtool_emit)
add_subdirectory(verify)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libgit2 REQUIRED IMPORTED_TARGET libgit2>=1.1)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
find_package(nlohmann_json 3.9 REQUIRED)
adtool_add_layer(importer adtool_emit PkgConfig::libzip nlohmann_json::nlohmann_json)
adtool_add_layer(merge adtool_clang PkgConfig::libgit2)
adtool_add_layer(edit adtool_merge adtool_verify)
adtool_add_layer(bench adtool_verify adtool_clang)
adtool_add_layer(tune adtool_bench adtool_edit)
