#include "commands.hpp"
#include "core/fail.hpp"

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

LoadOptions loadOptionsOf(const Arguments& arguments) {
  LoadOptions options{.weights = arguments.weights, .ignoreUnknownOptions = arguments.ignoreUnknownOptions};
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
