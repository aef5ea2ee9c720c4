# lamina.pc. For a static library, plain `--libs` also names all that it needs, down to the C++ runtime.

# Appends what a linker takes for each of the libraries to the list `flags`.
function(lamina_spell_links)
  foreach(item IN LISTS ARGN)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    if(TARGET ${item})
      get_target_property(type ${item} TYPE)
      get_target_property(further ${item} INTERFACE_LINK_LIBRARIES)
      if(NOT type STREQUAL INTERFACE_LIBRARY)
        list(APPEND flags $<TARGET_LINKER_FILE:${item}>)
      endif()
      if(further AND NOT type STREQUAL SHARED_LIBRARY)
        lamina_spell_links(${further})
      endif()
    elseif(IS_ABSOLUTE "${item}" OR item MATCHES "^-")
      list(APPEND flags ${item})
    elseif(item MATCHES "^[A-Za-z0-9_+.-]+$")
      list(APPEND flags -l${item})
    endif()
  endforeach()
  set(flags ${flags} PARENT_SCOPE)
endfunction()

set(flags -l$<TARGET_FILE_BASE_NAME:${lamina_c_library}>)
if(NOT BUILD_SHARED_LIBS)
  get_target_property(links lamina_static LINK_LIBRARIES)
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m|pthread)$")
  lamina_spell_links(${links} ${runtime})
endif()
list(JOIN flags " " flags)

# Relative to the file itself, so that an installation can be moved.
file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/$<CONFIG>/lamina.pc CONTENT "libdir=\${pcfiledir}/..
includedir=\${pcfiledir}/${headers}

Name: lamina
Description: ${PROJECT_DESCRIPTION}, and for C
Version: ${PROJECT_VERSION}
Cflags: -I\${includedir}
Libs: -L\${libdir} ${flags}
")
install(FILES ${PROJECT_BINARY_DIR}/$<CONFIG>/lamina.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
