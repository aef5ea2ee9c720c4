# Debian leaves out a file that zlib's own build needs for Windows.
cmake_minimum_required(VERSION 3.22)
project(zlib C)
file(GLOB sources *.c)
add_library(z ${sources})
file(WRITE zlib.pc "Name: zlib\nDescription:\nVersion: 1.3\nLibs: -L${CMAKE_INSTALL_PREFIX}/lib -lz\n")
install(TARGETS z)
install(FILES zconf.h zlib.h TYPE INCLUDE)
install(FILES zlib.pc DESTINATION lib/pkgconfig)
