#include "core/system.hpp"

#include "core/spelling.hpp"
#include "support/support.hpp"

#ifdef __linux__
#include <sched.h>
#endif

#include <fstream>
#include <map>

namespace lamina::test {
namespace {

#ifdef __linux__
TEST_CASE("a process that is confined to one core has one to use") {
  cpu_set_t allowed;
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(detail::usableCores() == 1);
  REQUIRE(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
  CHECK(detail::usableCores() == std::min(CPU_COUNT(&allowed), detail::coresInQuota().value_or(CPU_SETSIZE)));
}
#endif

TEST_CASE("a container's quota counts as so many cores" * doctest::skip(isWindows)) {
  const auto coresWith = [](const std::map<std::string, std::string>& files) {
    const Scratch root;
    for (const auto& [path, text] : files) {
      std::filesystem::create_directories((root / path).parent_path());
      std::ofstream(root / path) << text << '\n';
    }
    return detail::coresInQuota(root / "").value_or(-1);
  };
  const std::string own = "proc/self/cgroup";
  CHECK(coresWith({}) == -1);
  CHECK(coresWith({{own, "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}) == -1);
  CHECK(coresWith({{own, "0::/"}, {"sys/fs/cgroup/cpu.max", "250000 100000"}}) == 3);
  CHECK(coresWith({{own, "0::/"}, {"sys/fs/cgroup/cpu.max", "10000 100000"}}) == 1);
  // The tightest of the groups around it counts.
  CHECK(coresWith({{own, "0::/pods/a:b/app"},
                   {"sys/fs/cgroup/pods/cpu.max", "800000 100000"},
                   {"sys/fs/cgroup/pods/a:b/cpu.max", "200000 50000"},
                   {"sys/fs/cgroup/pods/a:b/app/cpu.max", "max 100000"}}) == 4);
  // Under version 1, a container is told the host's path to its group, which it sees at the top.
  for (const auto& [quota, cores] : {std::pair{"200000", 2}, std::pair{"-1", -1}}) {
    CHECK(coresWith({{own, "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/"},
                     {"sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000"},
                     {"sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                     {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}) == cores);
  }
}

TEST_CASE("a filter gets its arguments as they are, and more input than a pipe holds" * doctest::skip(isWindows)) {
  CHECK(detail::runFilter({"tr", "a", "$"}, std::string(1'000'000, 'a')) == std::string(1'000'000, '$'));
  CHECK_REFUSES(IoError, "cannot run `no-such-filter`", detail::runFilter({"no-such-filter"}, ""));
  CHECK_REFUSES(IoError, "`false` failed", detail::runFilter({"false"}, ""));
}

TEST_CASE("a filter runs on Windows" * doctest::skip(!isWindows)) {
  CHECK(detail::runFilter({"cmd", "/c", "echo", "a"}, "").find('a') != std::string::npos);
  CHECK_REFUSES(IoError, "cannot run `no-such-filter`", detail::runFilter({"no-such-filter"}, ""));
  CHECK_REFUSES(IoError, "`cmd` failed", detail::runFilter({"cmd", "/c", "exit", "1"}, ""));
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
