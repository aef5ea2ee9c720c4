#define DOCTEST_CONFIG_IMPLEMENT
#include "core/passes.hpp"

#include <doctest/doctest.h>

#ifdef __MINGW32__
// MinGW frees a thread's storage before it destroys what is in it, such as doctest's streams. So this destroys nothing.
extern "C" int __cxa_thread_atexit(void (*)(void*), void*, void*) noexcept { return 0; }
#endif

int main(int count, char** words) {
  lamina::detail::verifyEveryPass();
  return doctest::Context(count, words).run();
}
