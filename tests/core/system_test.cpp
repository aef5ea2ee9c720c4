#include "core/system.hpp"

#include "core/spelling.hpp"
#include "support/support.hpp"

#include <sched.h>

namespace lamina::test {
namespace {

#ifdef CPU_COUNT
TEST_CASE("a process that is confined to one core has one to use") {
  cpu_set_t allowed;
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(detail::usableCores() == 1);
  REQUIRE(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
  CHECK(detail::usableCores() == CPU_COUNT(&allowed));
}
#endif

TEST_CASE("a filter gets its arguments as they are, and more input than a pipe holds") {
  CHECK(detail::runFilter({"tr", "a", "$"}, std::string(1'000'000, 'a')) == std::string(1'000'000, '$'));
  CHECK_REFUSES(IoError, "cannot run `no-such-filter`", detail::runFilter({"no-such-filter"}, ""));
  CHECK_REFUSES(IoError, "`false` failed", detail::runFilter({"false"}, ""));
}

TEST_CASE("only a near miss gets a suggestion") {
  const std::vector<std::string> known{"summary", "sizes", "Conv2D"};
  CHECK(detail::didYouMean("sumary", known) == ". Did you mean 'summary'?");
  CHECK(detail::didYouMean("szies", known) == ". Did you mean 'sizes'?");
  CHECK(detail::didYouMean("conv2d", known) == ". Did you mean 'Conv2D'?");
  CHECK(detail::didYouMean("train", known).empty());
  CHECK(detail::didYouMean("", known).empty());
}

}  // namespace
}  // namespace lamina::test
