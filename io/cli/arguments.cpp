#include "commands.hpp"
#include "core/fail.hpp"
#include "core/spelling.hpp"
#include "io/literal.hpp"

#include <utf8.h>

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

/// NAME=FILE with an unknown name would otherwise pass for a file that is missing.
void refuseMisspeltName(const std::string& argument, const std::vector<std::string>& names, std::string_view flag) {
  const std::string name = argument.substr(0, argument.find('='));
  std::error_code ignored;
  if (name == argument || name.find('/') != std::string::npos || std::filesystem::exists(argument, ignored)) return;
  detail::fail<UsageError>("--{} has the names {}, not {}{}", flag, names, detail::quote(name),
                           detail::didYouMean(name, names));
}

Replacement parseReplacement(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || text.find('(') < equals) {
    detail::fail<UsageError>("--replace needs NAME=LAYER, such as 'lambda=Rescaling(scale=1/255)', but got {}",
                             detail::quote(text));
  }
  return {text.substr(0, equals), *asUsage([&] { return parseLayer(text.substr(equals + 1)); })};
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
      if (flag != "output") refuseMisspeltName(argument, names, flag);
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
  options.preset = arguments.preset;
  if (!arguments.backend.empty())
    options.backend = arguments.backend == "theano" ? Backend::Theano : Backend::TensorFlow;
  for (const std::string_view given : arguments.inputShapes) {
    const std::size_t sizes = given.rfind('=') + 1;
    const std::string name(given.substr(0, sizes == 0 ? 0 : sizes - 1));
    if (!options.inputShapes.emplace(name, parseShape(given.substr(sizes))).second) {
      throw UsageError("--input-shape is given twice for one input. For several inputs, write NAME=224,224,3");
    }
  }
  for (const std::string& text : arguments.replacements) options.replacements.push_back(parseReplacement(text));
  for (const std::string& text : arguments.definitions) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos)
      detail::fail<UsageError>("--define takes NAME=VALUE, but got {}", detail::quote(text));
    options.definitions.set(text.substr(0, equals),
                            asUsage([&] { return detail::parseLiteral(text.substr(equals + 1)); }));
  }
  return options;
}

detail::OpenInputs inputsOf(const Model& model, const Arguments& arguments, bool mayVary) {
  if (!arguments.texts.empty()) {
    if (model.inputs().size() != 1 || model.input().dtype() != DType::String || !arguments.inputs.empty() ||
        !arguments.files.empty()) {
      throw UsageError("--text is for a model whose one input is a string, in place of any files");
    }
    for (const std::string& text : arguments.texts) {
      if (!utf8::is_valid(text)) detail::fail<UsageError>("--text must be in UTF-8, but got {}", detail::quote(text));
    }
    return {{detail::rowsOf(Tensor::of({arguments.texts.size()}, arguments.texts))}, {}, arguments.texts};
  }
  const std::vector<std::string> names = model.inputNames();
  std::vector<std::string> given = arguments.inputs;
  given.insert(given.end(), arguments.files.begin(), arguments.files.end());
  const bool areSamples = names.size() == 1 && arguments.inputs.empty();
  const bool isOneForAll = given.size() == 1 && given[0].ends_with(".npz") && given[0].find('=') == std::string::npos;
  if (!areSamples && !isOneForAll) given = assignFiles(given, names, "input");
  detail::OpenInputs inputs =
      detail::openInputs(model, {given.begin(), given.end()}, {.scale = arguments.scale}, mayVary);
  for (const std::string& line : inputs.notes) note(line);
  return inputs;
}

}  // namespace lamina::cli
