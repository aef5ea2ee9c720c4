# Compiles a target as lamina's own code is.
function(lamina_set_options target)
  target_compile_options(${target} PRIVATE ${lamina_options} ${lamina_warnings})
endfunction()

# Unless CMAKE_UNITY_BUILD is off, its sources are one translation unit, so that each template is instantiated once.
function(lamina_compile_together target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The same for each of its folders.
function(lamina_group_by_folder target)
  lamina_compile_together(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/simd/[^/]*$") # these include themselves, once for each instruction set
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

# Most of lamina only builds graphs. Optimising that fully would take twice as long, and gain next to nothing.
function(lamina_compile_quickly target)
  target_compile_options(${target} PRIVATE ${lamina_lightly_optimized})
  lamina_compile_together(${target})
endfunction()

function(lamina_fit_for_shared_library target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# The libraries are made of the modules' objects, and link to what those need.
function(lamina_add_objects module target)
  lamina_fit_for_shared_library(${target})
  set_property(GLOBAL APPEND PROPERTY lamina_${module}_objects $<TARGET_OBJECTS:${target}>)
endfunction()

function(lamina_link module)
  target_link_libraries(lamina_${module}_build INTERFACE ${ARGN})
  set_property(GLOBAL APPEND PROPERTY lamina_${module}_links ${ARGN})
endfunction()

# One of the four modules. Its include/ is public and its src/ is private. Its internal/ is for the modules above it,
# through lamina_<name>_internal, and is not installed. lamina_<name>_build has what its own sources are compiled with.
# The folders that HOT matches have loops over elements, and are fully optimised. It leaves out the one that WITHOUT names.
function(lamina_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 MODULE "" "USES;HOT;WITHOUT" "SOURCES")
  add_library(lamina_${name}_internal INTERFACE)
  target_compile_features(lamina_${name}_internal INTERFACE cxx_std_20)
  target_include_directories(lamina_${name}_internal INTERFACE include internal)
  if(MODULE_USES)
    target_link_libraries(lamina_${name}_internal INTERFACE lamina_${MODULE_USES}_internal)
  endif()
  add_library(lamina_${name}_build INTERFACE)
  target_include_directories(lamina_${name}_build INTERFACE src)
  target_link_libraries(lamina_${name}_build INTERFACE lamina_${name}_internal)

  file(GLOB_RECURSE hot CONFIGURE_DEPENDS src/*.cpp ${MODULE_SOURCES})
  list(FILTER hot EXCLUDE REGEX "/${name}/src/${MODULE_WITHOUT}/")
  set(cold ${hot})
  list(FILTER hot INCLUDE REGEX "/${name}/src/(${MODULE_HOT})/")
  list(REMOVE_ITEM cold ${hot})
  foreach(part IN ITEMS cold hot) # the longest to compile starts first
    set(target lamina_${name}_${part})
    add_library(${target} OBJECT ${${part}})
    target_link_libraries(${target} PRIVATE lamina_${name}_build)
    lamina_set_options(${target})
  endforeach()
  # Of the copies of an inline function, the linker keeps the first.
  lamina_add_objects(${name} lamina_${name}_hot)
  lamina_add_objects(${name} lamina_${name}_cold)
  lamina_group_by_folder(lamina_${name}_hot)
  lamina_compile_quickly(lamina_${name}_cold)
endfunction()
