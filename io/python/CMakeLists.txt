find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(lamina_python STABLE_ABI NB_SUPPRESS_WARNINGS arrays.cpp module.cpp)
target_link_libraries(lamina_python PRIVATE lamina_commands lamina_internal)
lamina_set_options(lamina_python)
lamina_carry_libraries(lamina_python lamina python)

# With the files beside it, the build folder has a package that can be imported.
set(package ${PROJECT_BINARY_DIR}/python/lamina)
set_target_properties(lamina_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS lamina/*.py)
foreach(file IN LISTS files)
  configure_file(${file} ${package} COPYONLY)
endforeach()
