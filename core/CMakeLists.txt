lamina_add_module(core)
target_link_libraries(lamina_core PRIVATE hwy::hwy Threads::Threads lamina::farmhash)

# These two are only headers. utfcpp's CMake package differs in its version rule and its target between 3 and 4.
find_path(LAMINA_UTF8_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_path(LAMINA_SIPHASH_INCLUDE_DIR highwayhash/sip_hash.h REQUIRED)
target_include_directories(lamina_core SYSTEM PRIVATE ${LAMINA_SIPHASH_INCLUDE_DIR})
target_include_directories(lamina_core_internal SYSTEM INTERFACE ${LAMINA_UTF8_INCLUDE_DIR})
set_source_files_properties(src/base/version.cpp PROPERTIES COMPILE_DEFINITIONS LAMINA_VERSION="${PROJECT_VERSION}")

# The kernels keep vectors in arrays, which rules out SVE and RVV. The other two would add only build time.
target_compile_definitions(lamina_core PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3|HWY_AVX3_DL)")
