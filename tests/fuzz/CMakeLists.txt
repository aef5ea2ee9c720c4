# Without libFuzzer these are only compiled, so that they keep up with the API.
foreach(target IN ITEMS config keras h5 npy bytecode pickle checkpoint graph)
  if(LAMINA_FUZZ)
    add_executable(fuzz_${target} ${target}.cpp)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${target} OBJECT ${target}.cpp)
  endif()
  target_link_libraries(fuzz_${target} PRIVATE lamina::lamina lamina_io_internal)
  target_include_directories(fuzz_${target} PRIVATE ${PROJECT_SOURCE_DIR}/io/src)
  lamina_enable_warnings(fuzz_${target})
endforeach()

# Not core, in whose inner loops counting the branches would take most of the time.
if(LAMINA_FUZZ)
  foreach(module IN ITEMS layers models io)
    target_compile_options(lamina_${module} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
