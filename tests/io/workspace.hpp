// For running the real executable.
#pragma once

#include "core/fail.hpp"
#include "support/support.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

namespace lamina::test {

/// A folder with m.keras, which gives a - b and a, and an array for each of its inputs.
class Workspace : public Scratch {
 public:
  struct Result {
    int status;
    std::string out;
    std::string err;
  };

  Workspace() {
    const Symbol a = Input({None}, {.name = "a"});
    const Symbol b = Input({2}, {.name = "b"});
    saveModel(Model({a, b}, {Subtract({.name = "rest"})({a, b}), Identity({.name = "echo"})(a)}, {.name = "m"}),
              *this / "m.keras");
    saveNpy(Tensor({1, 2}, {5, 7.5F}), *this / "a.npy");
    saveNpy(ramp({1, 2}), *this / "b.npy");
  }

  Result shell(std::string_view line) const {
    const Scratch logs;
    // Under wine the shell is still the host's, which has other names for the folders, and cannot be waited for.
    const std::string own = (*this / "").parent_path().filename().string();
    writeFile(logs / "script", fmt::format("unset COLUMNS; (cd '../{}' || exit; {}) >out 2>err\n"
                                           "echo $? >pending && mv pending status\n",
                                           own, line));
    const auto launch = isWine      ? R"(start "" /d "{}." /unix {} ./script)"
                        : isWindows ? R"(cd /d "{}" && "{}" script)"
                                    : "cd '{}' && '{}' script";
    const std::string command = fmt::format(fmt::runtime(launch), (logs / "").string(), LAMINA_SHELL);
    REQUIRE(std::system(command.c_str()) == 0);  // NOLINT(concurrency-mt-unsafe)
    while (!std::filesystem::exists(logs / "status")) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return {std::stoi(readFile(logs / "status")), readFile(logs / "out"), readFile(logs / "err")};
  }

  Result run(std::string_view arguments, std::string_view launcher = "") const {
    return shell(fmt::format("{} '{}' {}", launcher, LAMINA_EXECUTABLE, arguments));
  }

  void checkFails(std::string_view arguments, int status, std::string_view message) const {
    INFO(arguments);
    const std::vector<std::string> before = fileNames();
    const Result result = run(arguments);
    CHECK(result.status == status);
    CHECK(result.out.empty());
    CHECK_MENTIONS(result.err, message);
    CHECK(fileNames() == before);
  }
};

}  // namespace lamina::test
