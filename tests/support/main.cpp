#define DOCTEST_CONFIG_IMPLEMENT
#include "core/passes.hpp"

#include <doctest/doctest.h>

int main(int count, char** words) {
  lamina::detail::verifyEveryPass();
  return doctest::Context(count, words).run();
}
