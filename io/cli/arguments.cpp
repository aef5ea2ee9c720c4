#include "commands.hpp"
#include "core/fail.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace lamina::cli {
namespace {

/// "224,224,3", with None for a size that varies.
Shape parseShape(std::string_view text) {
  const auto refuse = [text] {
    detail::fail<UsageError>("--input-shape needs up to 7 positive sizes, such as 224,224,3, but got {}",
                             detail::quote(text));
  };
  Shape shape;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view word(part.begin(), part.end());
    std::int64_t size = 0;
    const bool isSize =
        std::from_chars(word.data(), word.data() + word.size(), size).ptr == word.data() + word.size() && size > 0;
    if ((!isSize && word != "None") || shape.rank() == Shape::maxRank - 1) refuse();
    shape.append(isSize ? Dim(size) : None);
  }
  if (shape.rank() == 0) refuse();
  return shape;
}

}  // namespace

std::vector<std::string> assignFiles(const std::vector<std::string>& given, const std::vector<std::string>& names,
                                     std::string_view flag) {
  std::vector<std::string> files(names.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : given) {
    const auto name =
        std::ranges::find_if(names, [&](const std::string& known) { return argument.starts_with(known + "="); });
    if (name == names.end()) {
      unnamed.push_back(argument);
    } else if (!std::exchange(files[name - names.begin()], argument.substr(name->size() + 1)).empty()) {
      detail::fail<UsageError>("--{} is given twice for {}", flag, detail::quote(*name));
    }
  }
  // Only by naming them can some of the outputs be left out.
  const bool mayBeFewer = flag == "output" && unnamed.empty();
  if (!mayBeFewer && std::ranges::count(files, "") != std::ssize(unnamed)) {
    detail::fail<UsageError>("the model has {}, {}, but got {} for --{}", detail::countOf(names.size(), flag), names,
                             detail::countOf(given.size(), "file"), flag);
  }
  for (std::string& file : unnamed) *std::ranges::find(files, "") = std::move(file);
  return files;
}

LoadOptions loadOptionsOf(const Arguments& arguments) {
  LoadOptions options{
      .weights = arguments.weights, .ignoreUnknownOptions = arguments.ignoreUnknownOptions, .compile = false};
  if (!arguments.backend.empty())
    options.backend = arguments.backend == "theano" ? Backend::Theano : Backend::TensorFlow;
  for (const std::string_view given : arguments.inputShapes) {
    const std::size_t sizes = given.rfind('=') + 1;
    const std::string name(given.substr(0, sizes == 0 ? 0 : sizes - 1));
    if (!options.inputShapes.emplace(name, parseShape(given.substr(sizes))).second) {
      throw UsageError("--input-shape is given twice for one input. For several inputs, write NAME=224,224,3");
    }
  }
  return options;
}

}  // namespace lamina::cli
