# What comes with the tool and the runtime: headers, CMake's package, pkg-config's files and the manual.
include(CMakePackageConfigHelpers)
set(made "${PROJECT_BINARY_DIR}/package")

adtool_provide(runtime "${PROJECT_SOURCE_DIR}/runtime/include/ad" include/ad)
adtool_provide(runtime "${PROJECT_SOURCE_DIR}/tools/gdb/ad_printers.py" share/adtool/ad_printers.py)
adtool_provide(runtime "${PROJECT_SOURCE_DIR}/LICENSE" share/doc/adtool/copyright)

if(ADTOOL_BUILD_TOOL)
  # `adtool verify --write-program` copies these sources. The tool parses with the headers among them, since a
  # shared folder such as /usr/include cannot be given to -isystem.
  adtool_provide(tool "${PROJECT_SOURCE_DIR}/runtime" share/adtool/runtime)
  adtool_provide(tool "${PROJECT_SOURCE_DIR}/cmake/cuda.cmake" share/adtool/cmake/cuda.cmake)
  adtool_provide(tool "${PROJECT_SOURCE_DIR}/README.md" share/doc/adtool/README.md)
  adtool_provide(tool "${PROJECT_SOURCE_DIR}/docs" share/doc/adtool/docs)
endif()
if(adtool_cudnn_library)
  # The folder may be a shared one.
  file(GLOB parts RELATIVE "${CUDNN_FRONTEND_INCLUDE_DIR}" "${CUDNN_FRONTEND_INCLUDE_DIR}/cudnn_frontend*")
  if(ADTOOL_BUILD_TOOL)
    foreach(part IN LISTS parts ITEMS cudnn_backend_base.h)
      adtool_provide(tool "${CUDNN_FRONTEND_INCLUDE_DIR}/${part}" "share/adtool/cudnn-frontend/${part}")
    endforeach()
  endif()
  file(GLOB licenses "${CUDNN_FRONTEND_INCLUDE_DIR}/../LICENSE.txt"
                     "${CUDNN_FRONTEND_INCLUDE_DIR}/../nvidia_cudnn_frontend*/licenses/LICENSE.txt")
  if(licenses)
    list(GET licenses 0 license)
    adtool_provide(runtime "${license}" share/doc/adtool/copyright.cudnn-frontend)
  endif()
endif()

# CMake's package
set(adtool_cuda_version "")
if(ADTOOL_BUILD_RUNTIME AND ADTOOL_CUDA)
  set(adtool_cuda_version "${CUDAToolkit_VERSION_MAJOR}")
endif()
configure_file(cmake/adtool-config.cmake.in "${made}/adtool-config.cmake" @ONLY)
write_basic_package_version_file("${made}/adtool-config-version.cmake" COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
foreach(file "${made}/adtool-config" "${made}/adtool-config-version" cmake/add_library cmake/import_runtime
             cmake/import_tool cmake/target_flags)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file FILENAME name)
  adtool_provide(runtime "${file}.cmake" "lib/cmake/adtool/${name}.cmake")
endforeach()

# adtool_add_pkg_config(NAME DESCRIPTION library...), where a library is a flag or a path.
function(adtool_add_pkg_config pc_name pc_description)
  set(flags "")
  foreach(library IN LISTS ARGN)
    cmake_path(GET library PARENT_PATH folder)
    if(NOT IS_ABSOLUTE "${library}")
      list(APPEND flags "${library}")
      continue()
    elseif(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      list(APPEND flags "\"-L${folder}\"" "\"-Wl,-rpath,${folder}\"")
    endif()
    cmake_path(GET library FILENAME file)
    string(REGEX REPLACE "^lib(.*)\\.(so|a)$" "-l\\1" flag "${file}")
    string(REGEX REPLACE "^lib" "-l:lib" flag "${flag}")
    list(APPEND flags "${flag}")
  endforeach()
  list(REMOVE_DUPLICATES flags)
  list(JOIN flags " " pc_libraries)
  configure_file(cmake/adtool.pc.in "${made}/${pc_name}.pc" @ONLY)
  adtool_provide(runtime "${made}/${pc_name}.pc" "lib/pkgconfig/${pc_name}.pc")
endfunction()

set(archives "-L\${prefix}/lib/adtool")
if(NOT ADTOOL_BUILD_RUNTIME)
  adtool_add_pkg_config(adtool "Headers for adtool's generated code")
elseif(NOT ADTOOL_CUDA)
  adtool_add_pkg_config(adtool "The runtime of adtool's generated code" ${archives} -lad_runtime ${adtool_cpu_libraries})
else()
  adtool_add_pkg_config(adtool "The runtime of adtool's generated code" ${archives} -lad_runtime_cpu
                        ${adtool_cpu_libraries})
  adtool_add_pkg_config(adtool-cuda "The runtime of adtool's generated code, with CUDA" ${archives} -lad_runtime
                        ${adtool_cpu_libraries} "${CUDA_cudart_static_LIBRARY}" ${adtool_cudnn_library} -ldl -lrt)
endif()
