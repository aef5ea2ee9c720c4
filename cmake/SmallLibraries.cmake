# Four small libraries are missing from some package managers. Where the system has none, the build downloads a pinned
# release and compiles it into lamina. FETCHCONTENT_SOURCE_DIR_LAMINA_<NAME> names an unpacked one instead.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Adds the library NAME to a module. One with a SOURCE file is more than headers.
function(lamina_use_small_library module name)
  cmake_parse_arguments(PARSE_ARGV 2 "" "" "HEADER;ARCHIVE;SHA256;INCLUDE;SOURCE" "")
  find_path(LAMINA_${name}_INCLUDE_DIR ${_HEADER} PATH_SUFFIXES ${name})
  set(headers ${LAMINA_${name}_INCLUDE_DIR})
  if(_SOURCE)
    find_library(LAMINA_${name}_LIBRARY ${name})
  endif()

  if(NOT headers OR (_SOURCE AND NOT LAMINA_${name}_LIBRARY))
    message(STATUS "The system has no ${name}, so lamina uses a copy of its own")
    # Debian keeps each release's sources for good, at first in one place and then in the other.
    FetchContent_Declare(lamina_${name}
      URL https://deb.debian.org/debian/pool/main/${_ARCHIVE} https://archive.debian.org/debian/pool/main/${_ARCHIVE}
      URL_HASH SHA256=${_SHA256}
      SOURCE_SUBDIR no-build)
    FetchContent_MakeAvailable(lamina_${name})
    set(headers ${lamina_${name}_SOURCE_DIR}/${_INCLUDE})
    if(_SOURCE)
      add_library(lamina_${name} OBJECT ${lamina_${name}_SOURCE_DIR}/${_SOURCE})
      target_include_directories(lamina_${name} PRIVATE ${headers})
      target_compile_definitions(lamina_${name} PRIVATE $<$<BOOL:${MSVC}>:FARMHASH_NO_BUILTIN_EXPECT>)
      lamina_add_objects(${module} lamina_${name})
    endif()
  elseif(_SOURCE)
    lamina_link(${module} ${LAMINA_${name}_LIBRARY})
  endif()
  target_include_directories(lamina_${module}_build SYSTEM INTERFACE ${headers})
endfunction()
