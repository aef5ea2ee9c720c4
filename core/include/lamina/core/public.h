/* The shared library exports what is declared between the first two, and nothing else. GCC overlooks a friend there,
 * which needs the third. */
#pragma once

#if defined(__GNUC__) && !defined(_WIN32)
#define LAMINA_BEGIN_PUBLIC _Pragma("GCC visibility push(default)")
#define LAMINA_END_PUBLIC _Pragma("GCC visibility pop")
#define LAMINA_PUBLIC __attribute__((visibility("default")))
#else
#define LAMINA_BEGIN_PUBLIC
#define LAMINA_END_PUBLIC
#define LAMINA_PUBLIC
#endif
