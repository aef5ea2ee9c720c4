include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lamina)

list(REMOVE_DUPLICATES lamina_offered)
install(TARGETS ${lamina_offered} EXPORT laminaTargets)
install(EXPORT laminaTargets NAMESPACE lamina:: DESTINATION ${package_dir})
foreach(module IN LISTS lamina_modules)
  install(DIRECTORY ${module}/include/ TYPE INCLUDE)
endforeach()

string(REGEX MATCH _static has_archives "${lamina_offered}")
write_basic_package_version_file(${PROJECT_BINARY_DIR}/laminaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/laminaConfig.cmake.in laminaConfig.cmake @ONLY)
install(FILES cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/laminaConfig.cmake
              ${PROJECT_BINARY_DIR}/laminaConfigVersion.cmake
        DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)

if(LAMINA_IO)
  install(TARGETS lamina_cli)
  include(cmake/PkgConfig.cmake)
endif()
