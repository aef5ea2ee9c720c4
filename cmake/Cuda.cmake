# The CUDA back end, as a part of core. Only its folder nvidia/ needs the toolkit, so the tests always have the rest.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/backends/cuda/*.cpp)
list(FILTER sources EXCLUDE REGEX "/nvidia/[^/]*$")
add_library(lamina_gpu OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(lamina_gpu PRIVATE lamina_core_build)
lamina_set_options(lamina_gpu)
lamina_compile_quickly(lamina_gpu)
if(NOT LAMINA_CUDA)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90) # later ones compile the last as they load it
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
find_path(LAMINA_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/backends/cuda/nvidia/*.cpp)
add_library(lamina_nvidia OBJECT ${sources})
target_include_directories(lamina_nvidia SYSTEM PUBLIC ${LAMINA_CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
lamina_set_options(lamina_nvidia)
lamina_compile_quickly(lamina_nvidia)

add_library(lamina_nvidia_kernels OBJECT src/backends/cuda/nvidia/launch.cu)
# As on the CPU, floats below 1.2e-38 count as zero.
target_compile_options(lamina_nvidia_kernels PRIVATE -std=c++20 --expt-relaxed-constexpr --ftz=true
  $<$<BOOL:${LAMINA_WERROR}>:--Werror=all-warnings>)

lamina_add_objects(core lamina_gpu)
foreach(target IN ITEMS lamina_nvidia lamina_nvidia_kernels)
  target_link_libraries(${target} PRIVATE lamina_core_build)
  lamina_add_objects(core ${target})
endforeach()
set_property(TARGET lamina_nvidia_kernels PROPERTY CUDA_VISIBILITY_PRESET hidden)
lamina_link(core CUDA::cudart CUDA::cublasLt ${LAMINA_CUDNN_LIBRARY})
set_source_files_properties(src/runtime/device.cpp PROPERTIES COMPILE_DEFINITIONS LAMINA_CUDA)
