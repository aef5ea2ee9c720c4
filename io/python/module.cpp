// lamina._native, which the package beside this file wraps. Whatever takes time runs without the GIL.
#include <lamina/lamina.hpp>

#include "arrays.hpp"
#include "command_line.hpp"
#include "core/fail.hpp"
#include "io/json.hpp"
#include "models/model_graph.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <ranges>

namespace lamina::python {
namespace {

namespace nb = nanobind;
using Sizes = std::vector<std::optional<std::int64_t>>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <class Enum>
Enum named(std::string_view name, std::string_view option, const std::map<std::string_view, Enum>& choices) {
  const auto found = choices.find(name);
  if (found == choices.end()) {
    detail::fail<ValueError>("{} must be one of {}, but got {}", option, std::views::keys(choices),
                             detail::quote(name));
  }
  return found->second;
}

template <class Enum>
std::map<std::string_view, Enum> byName(std::initializer_list<Enum> values) {
  std::map<std::string_view, Enum> choices;
  for (const Enum value : values) choices.emplace(toString(value), value);
  return choices;
}

template <class Options>
void placeWork(Options& options, int threads, std::string_view precision, std::string_view device) {
  options.threads = threads;
  using enum ComputePrecision;
  options.precision = named(precision, "precision", byName({Float32, BFloat16, Int8}));
  options.device = named(device, "device", byName({DeviceType::Cpu, DeviceType::Cuda}));
}

Model load(nb::handle source, const std::optional<std::filesystem::path>& weights,
           const std::map<std::string, Sizes>& inputShapes, const std::map<std::string, std::string>& replacements,
           std::string_view definitions, std::string_view task, bool compile) {
  LoadOptions options{.weights = weights.value_or(""), .compile = compile};
  for (const auto& [name, sizes] : inputShapes) {
    Shape& shape = options.inputShapes[name];
    for (const std::optional<std::int64_t>& size : sizes) shape.append(size ? Dim(*size) : None);
  }
  for (const auto& [name, call] : replacements) options.replacements.emplace_back(name, *parseLayer(call));
  options.definitions = detail::parseJson(definitions).config();
  options.preset.task = named<hub::Task>(
      task, "task",
      {{"as_saved", hub::Task::AsSaved}, {"backbone", hub::Task::Backbone}, {"causal_lm", hub::Task::CausalLM}});
  const auto from = [&](const auto& place) {
    const nb::gil_scoped_release release;
    return loadModel(place, options);
  };
  if (!nb::isinstance<nb::bytes>(source)) return from(nb::cast<std::filesystem::path>(source));
  const auto content = nb::borrow<nb::bytes>(source);
  return from(std::span(static_cast<const std::byte*>(content.data()), content.size()));
}

nb::list describe(const std::vector<std::string>& names, const Symbols& symbols) {
  nb::list endpoints;
  for (std::size_t index = 0; index < names.size(); ++index) {
    Sizes sizes;
    for (const Dim size : symbols[index].shape())
      sizes.push_back(size.isKnown() ? std::optional(size.value()) : std::nullopt);
    endpoints.append(nb::make_tuple(names[index], sizes, toString(symbols[index].dtype())));
  }
  return endpoints;
}

nb::list predict(const Model& model, const nb::list& arrays, std::int64_t batchSize, int threads,
                 std::string_view precision, std::string_view device) {
  PredictOptions options{.batchSize = batchSize};
  placeWork(options, threads, precision, device);
  Tensors tensors;
  for (const nb::handle array : arrays) tensors.push_back(tensorOver(array));
  {
    const nb::gil_scoped_release release;
    tensors = model.predict(tensors, options);
  }
  nb::list outputs;
  for (const Tensor& tensor : tensors) outputs.append(arrayOver(tensor));
  return outputs;
}

std::vector<std::string> generate(const Model& model, const std::vector<std::string>& prompts,
                                  const nb::kwargs& given) {
  const auto take = [&]<class T>(const char* name, T& field) {
    if (!nb::try_cast(given[name], field)) throw nb::type_error(fmt::format("{} has the wrong type", name).c_str());
  };
  const auto text = [&](const char* name) { return std::string(nb::str(given[name]).c_str()); };
  hub::GenerateOptions options;
  options.sampler = named<hub::Sampler>(
      text("sampler"), "sampler",
      {{"greedy", hub::Sampler::Greedy}, {"top_k", hub::Sampler::TopK}, {"top_p", hub::Sampler::TopP}});
  take("max_length", options.maxLength);
  take("temperature", options.temperature);
  take("k", options.k);
  take("p", options.p);
  take("seed", options.seed);
  take("stop_token_ids", options.stopTokenIds);
  take("strip_prompt", options.stripPrompt);
  take("threads", options.threads);
  placeWork(options, options.threads, text("precision"), text("device"));
  const nb::object onToken = given["on_token"];
  options.onToken = [&](const hub::GeneratedToken& token) {
    const nb::gil_scoped_acquire acquire;
    return nb::cast<bool>(onToken(token.prompt, token.id, token.added, token.text));
  };
  const nb::gil_scoped_release release;
  return hub::generate(model, prompts, options);
}

int runCommand(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> words;
  for (const nb::bytes& argument : arguments) words.emplace_back(argument.c_str());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  const nb::gil_scoped_release release;
  return cli::runCommandLine(static_cast<int>(words.size()), pointers.data());
}

/// It is also the `nearest` of Python's own, which is what callers already catch.
template <class Kind>
void addError(nb::module_& module, const char* name, nb::handle base, nb::handle nearest) {
  const nb::exception<Kind> registered(module, name, nb::make_tuple(base, nearest));
}

void addErrors(nb::module_& module) {
  const nb::exception<Error> base(module, "Error");
  addError<ValueError>(module, "ArgumentError", base, PyExc_ValueError);
  addError<ShapeError>(module, "ShapeError", base, PyExc_ValueError);
  addError<FormatError>(module, "FormatError", base, PyExc_ValueError);
  addError<IoError>(module, "IoError", base, PyExc_OSError);
}

void define(nb::module_& module) {
  nb::set_leak_warnings(false);  // a thread may still be using a model as Python ends
  addErrors(module);
  module.attr("version") = version();
  module.def("load", load, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  module.def("run_command", runCommand);
  nb::class_<Model>(module, "Model")
      .def("name", [](const Model& model) { return std::string(model.name()); })
      .def("inputs", [](const Model& model) { return describe(model.inputNames(), model.inputs()); })
      .def("outputs", [](const Model& model) { return describe(model.outputNames(), model.outputs()); })
      .def("has_output_keys",
           [](const Model& model) { return !detail::ModelGraph::of(model).outputs().keys().empty(); })
      .def("summary", &Model::summary, WithoutGil())
      .def("save", saveModel, WithoutGil())
      .def("predict", predict)
      .def("generate", generate);
}

}  // namespace
}  // namespace lamina::python

// NOLINTNEXTLINE(readability-identifier-naming, clang-diagnostic-missing-prototypes)
NB_MODULE(_native, module) { lamina::python::define(module); }
