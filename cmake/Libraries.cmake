# Joins the modules into liblamina, and names the targets that other projects link to.

function(lamina_add_library target kind file_name)
  add_library(${target} ${kind})
  foreach(module IN LISTS ARGN)
    get_property(objects GLOBAL PROPERTY lamina_${module}_objects)
    get_property(links GLOBAL PROPERTY lamina_${module}_links)
    target_sources(${target} PRIVATE ${objects})
    target_link_libraries(${target} PRIVATE ${links})
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${module}/include>)
  endforeach()
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  string(REPLACE lamina_ "" export_name ${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} EXPORT_NAME ${export_name} LINKER_LANGUAGE CXX EXCLUDE_FROM_ALL ON)
  if(kind STREQUAL SHARED)
    # The soname is that of the C API, which only ever grows.
    set_target_properties(${target} PROPERTIES
      VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH ${lamina_origin} PDB_NAME ${target})
    lamina_export_public_symbols(${target})
  endif()
endfunction()

set(lamina_modules core layers models)
lamina_add_library(lamina_models_static STATIC lamina_models ${lamina_modules})
if(LAMINA_IO)
  list(APPEND lamina_modules io)
endif()
if(MSVC)
  lamina_add_library(lamina_static STATIC lamina_static ${lamina_modules}) # lamina.lib belongs to the DLL
else()
  lamina_add_library(lamina_static STATIC lamina ${lamina_modules})
endif()
lamina_add_library(lamina_shared SHARED lamina ${lamina_modules})

# Makes lamina::NAME stand for one of those.
function(lamina_offer target name library)
  add_library(${target} INTERFACE)
  add_library(lamina::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(${target} INTERFACE ${library})
  if(NOT name STREQUAL c)
    target_compile_features(${target} INTERFACE cxx_std_20)
  endif()
  if(PROJECT_IS_TOP_LEVEL OR LAMINA_INSTALL)
    set_target_properties(${library} PROPERTIES EXCLUDE_FROM_ALL OFF)
  endif()
  set(lamina_offered ${lamina_offered} ${target} ${library} PARENT_SCOPE)
endfunction()

# A program may link to both static libraries, since it then takes each object from just one. Two shared ones would each
# have a state of their own, so there is only one.
set(for_c lamina_static)
set(for_cxx lamina_static)
set(for_models lamina_models_static)
if(BUILD_SHARED_LIBS)
  set(for_c lamina_shared)
  if(lamina_shares_cxx)
    set(for_cxx lamina_shared)
    set(for_models lamina_shared)
  endif()
endif()

foreach(module IN ITEMS core layers models)
  lamina_offer(lamina_${module} ${module} ${for_models})
endforeach()
if(LAMINA_IO)
  lamina_offer(lamina_io io ${for_cxx})
  lamina_offer(lamina lamina ${for_cxx})
  lamina_offer(lamina_c c ${for_c})
  set(lamina_c_library ${for_c})

  # For lamina's own programs, which use more than the public API.
  add_library(lamina_internal INTERFACE)
  target_link_libraries(lamina_internal INTERFACE lamina_static lamina_io_internal)
endif()
