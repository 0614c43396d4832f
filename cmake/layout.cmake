# Lays the build tree out as an installation is, so that the tool finds its files by the same relative paths in both.
# A component is `runtime`, which needs no LLVM, or `tool`.

if(CMAKE_CONFIGURATION_TYPES)
  set(adtool_root "${PROJECT_BINARY_DIR}/$<CONFIG>")
  list(TRANSFORM CMAKE_CONFIGURATION_TYPES PREPEND "${PROJECT_BINARY_DIR}/" OUTPUT_VARIABLE adtool_roots)
else()
  set(adtool_root "${PROJECT_BINARY_DIR}")
  set(adtool_roots "${PROJECT_BINARY_DIR}")
endif()

# A parent project's output folder is for its own archives. Only another value hides one that is cached.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/archives")
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}" upper)
    set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY_${upper} "${PROJECT_BINARY_DIR}/archives/${configuration}")
  endforeach()
endif()

# adtool_place(COMPONENT FOLDER target...) builds the targets in FOLDER below the root, and installs them there.
function(adtool_place component folder)
  # A parent project's folders and suffixes for each configuration would override the general ones.
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}" configuration)
    set_property(TARGET ${ARGN} PROPERTY ARCHIVE_OUTPUT_DIRECTORY_${configuration})
    set_property(TARGET ${ARGN} PROPERTY RUNTIME_OUTPUT_DIRECTORY_${configuration})
    set_property(TARGET ${ARGN} PROPERTY ${configuration}_POSTFIX)
  endforeach()
  set_target_properties(${ARGN} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${adtool_root}/${folder}"
                                           RUNTIME_OUTPUT_DIRECTORY "${adtool_root}/${folder}")
  if(ADTOOL_INSTALL)
    install(TARGETS ${ARGN} DESTINATION "${folder}" COMPONENT ${component})
  endif()
endfunction()

# adtool_provide(COMPONENT SOURCE NAME) makes a file or folder NAME below the root: a link in the build tree, and a
# copy in an installation.
function(adtool_provide component source name)
  cmake_path(GET name PARENT_PATH folder)
  cmake_path(GET name FILENAME file)
  foreach(root IN LISTS adtool_roots)
    file(MAKE_DIRECTORY "${root}/${folder}")
    file(CREATE_LINK "${source}" "${root}/${name}" SYMBOLIC)
  endforeach()
  if(ADTOOL_INSTALL AND IS_DIRECTORY "${source}")
    install(DIRECTORY "${source}/" DESTINATION "${name}" COMPONENT ${component})
  elseif(ADTOOL_INSTALL)
    install(FILES "${source}" DESTINATION "${folder}" RENAME "${file}" COMPONENT ${component})
  endif()
endfunction()
