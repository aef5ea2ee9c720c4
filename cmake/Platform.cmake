# All that the build says differently to each compiler, linker and system.
if(MSVC)
  # Without the changes of sign, as with GCC, and without the pragmas and attributes that are for other compilers.
  set(lamina_warnings /W3 /wd4018 /wd4068 /wd5030 $<$<BOOL:${LAMINA_WERROR}>:/WX>)
  set(lamina_options /utf-8 /bigobj /Zc:preprocessor /permissive-)
  set(lamina_unoptimized /Od)
  set(lamina_optimized /O2)
  set(lamina_lightly_optimized "")
else()
  # Clang's -Wconversion includes changes of sign, and GCC's does not. Sizes are signed here, so GCC's rule holds.
  set(lamina_warnings -Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion $<$<BOOL:${LAMINA_WERROR}>:-Werror>)
  # Inside a project that chose no build type, it would otherwise run many times slower.
  set(lamina_options $<$<CONFIG:>:-O2>)
  set(lamina_unoptimized -O0)
  set(lamina_optimized -O2)
  set(lamina_lightly_optimized $<$<OR:$<CONFIG:>,$<CONFIG:Release,RelWithDebInfo>>:-O1>)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND lamina_options -fno-semantic-interposition)
  # GCC 12 sees overlapping copies in ordinary std::string concatenation (its bug 105329).
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    list(APPEND lamina_warnings -Wno-restrict)
  else()
    # At -O1, later ones take a list that is made in one branch of a condition for dangling.
    list(APPEND lamina_warnings -Wno-dangling-pointer)
  endif()
  # On Windows it does not align the stack for the vectors that it keeps there (its bug 54412).
  if(MINGW)
    list(APPEND lamina_options -Wa,-mbig-obj,-muse-unaligned-vector-move)
  endif()
endif()

if(WIN32)
  list(APPEND lamina_options -DNOMINMAX -DWIN32_LEAN_AND_MEAN -D_CRT_SECURE_NO_WARNINGS)
  set(lamina_system_libraries ntdll synchronization)
endif()

# How a program or a library names its own folder.
if(APPLE)
  set(lamina_origin @loader_path)
else()
  set(lamina_origin $ORIGIN)
endif()

# A DLL has only the C API: C++ would need a mark on each class, and the same compiler on both sides.
if(WIN32)
  set(lamina_shares_cxx OFF)
else()
  set(lamina_shares_cxx ON)
endif()

# Exports what the public headers declare, but not the standard library's templates that were instantiated for that.
function(lamina_export_public_symbols target)
  set(patterns lamina_* _ZN6lamina* _ZNK6lamina* _ZT?N6lamina* _ZT*_N6lamina* _ZT*_NK6lamina*)
  set(file ${PROJECT_BINARY_DIR}/${target}.def)
  if(WIN32)
    set(header ${PROJECT_SOURCE_DIR}/io/include/lamina/lamina.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(STRINGS ${header} functions REGEX "^[a-z].* lamina_[a-z_]+\\(")
    string(REGEX MATCHALL "lamina_[a-z_]+\\(" functions "${functions}")
    string(REPLACE "(;" "\n" text "EXPORTS\n${functions};")
    target_sources(${target} PRIVATE ${file})
  elseif(APPLE)
    list(JOIN patterns "\n_" text)
    set(text "_${text}\n")
    target_link_options(${target} PRIVATE LINKER:-exported_symbols_list,${file})
  else()
    set(text "{ global: ${patterns}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${file})
  endif()
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${file})
endfunction()

# Has Windows give a program its arguments, and take its narrow file names, in UTF-8.
function(lamina_use_utf8 target)
  if(MSVC)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/utf8.manifest)
  elseif(WIN32)
    set(script ${PROJECT_BINARY_DIR}/utf8.rc)
    file(CONFIGURE OUTPUT ${script} CONTENT "1 24 \"${PROJECT_SOURCE_DIR}/cmake/utf8.manifest\"\n")
    target_sources(${target} PRIVATE ${script})
  endif()
endfunction()

# Installs a module into a folder of its own, as a part of the component. On Linux and Windows, the libraries that it
# needs go there too, unless every such system has them.
function(lamina_carry_libraries target folder component)
  install(TARGETS ${target} LIBRARY DESTINATION ${folder} COMPONENT ${component} EXCLUDE_FROM_ALL)
  if(APPLE)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    return()
  elseif(NOT WIN32)
    # The older kind of search path also holds for what those libraries need in turn.
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags LINKER:--exclude-libs,ALL)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()
  install(CODE "set(module \"$<TARGET_FILE:${target}>\")
                set(folder \"\${CMAKE_INSTALL_PREFIX}/${folder}\")
                include(\"${PROJECT_SOURCE_DIR}/cmake/CarryLibraries.cmake\")"
          COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()
