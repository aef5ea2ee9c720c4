lamina_add_module(core HOT "base|runtime|backends" WITHOUT backends/cuda)
lamina_link(core fmt::fmt hwy::hwy Threads::Threads ${lamina_system_libraries})
lamina_use_small_library(core farmhash HEADER farmhash.h INCLUDE src SOURCE src/farmhash.cc
  ARCHIVE f/farmhash/farmhash_0~git20190513.0d859a8.orig.tar.xz
  SHA256 e2fc97337d22a598d1b35697c20a9a9c638abccff2793e2cab12d01eec5bc496)

# These two are only headers, whose CMake packages differ from release to release.
find_path(LAMINA_UTF8_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_path(LAMINA_FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
target_include_directories(lamina_core_build SYSTEM INTERFACE ${LAMINA_FAST_FLOAT_INCLUDE_DIR})
target_include_directories(lamina_core_internal SYSTEM INTERFACE ${LAMINA_UTF8_INCLUDE_DIR})
target_link_libraries(lamina_core_internal INTERFACE fmt::fmt)
set_source_files_properties(src/base/version.cpp PROPERTIES COMPILE_DEFINITIONS LAMINA_VERSION="${PROJECT_VERSION}")

# The kernels keep vectors in arrays, which rules out SVE and RVV. Other targets for x86 would add only build time.
set(other_x86 "(HWY_SSSE3*8-1)&~(HWY_SSE4|HWY_AVX2|HWY_AVX3)")
target_compile_definitions(lamina_core_build INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|(${other_x86}))")

include(${PROJECT_SOURCE_DIR}/cmake/Cuda.cmake)
