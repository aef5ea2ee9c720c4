include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lamina)

foreach(module IN ITEMS core layers models io)
  install(TARGETS lamina_${module} EXPORT laminaTargets)
  install(DIRECTORY ${module}/include/ TYPE INCLUDE)
endforeach()
install(TARGETS lamina_cli)
install(TARGETS lamina EXPORT laminaTargets)
install(EXPORT laminaTargets NAMESPACE lamina:: DESTINATION ${package_dir})

write_basic_package_version_file(${PROJECT_BINARY_DIR}/laminaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/laminaConfig.cmake.in laminaConfig.cmake @ONLY)
install(FILES cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/laminaConfig.cmake
              ${PROJECT_BINARY_DIR}/laminaConfigVersion.cmake
        DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
