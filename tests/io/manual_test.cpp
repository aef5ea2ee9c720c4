// The sessions in docs/cli.md are real: each command there is run, and must print what stands under it.
#include "workspace.hpp"

#include <sstream>

namespace lamina::test {
namespace {

struct Example {
  std::string arguments;
  std::string output{};
};

std::vector<Example> examplesIn(const std::string& page) {
  constexpr std::string_view prompt = "$ lamina ";
  std::vector<Example> examples;
  std::istringstream lines(page);
  bool isInSession = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      isInSession = line == "```console";
    } else if (isInSession && line.starts_with(prompt)) {
      examples.push_back({line.substr(prompt.size())});
    } else if (isInSession) {
      examples.at(examples.size() - 1).output += line + '\n';
    }
  }
  return examples;
}

TEST_CASE_FIXTURE(Workspace, "the manual shows real output") {
  std::filesystem::copy(sourcePath("examples"), *this / "examples");
  const std::vector<Example> examples = examplesIn(readFile(sourcePath("docs/cli.md")));
  CHECK(examples.size() >= 8);
  for (const auto& [arguments, output] : examples) {
    INFO(arguments);
    if (isWine && arguments.ends_with(".svg")) continue;
    CHECK(run(arguments + " 2>&1").out == output);
  }
}

}  // namespace
}  // namespace lamina::test
