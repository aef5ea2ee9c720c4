#include "import/tensorflow/object_traces.hpp"

#include "layers/tensor_config.hpp"
#include "layers/vocabulary.hpp"

#include <ranges>

namespace lamina::detail::tf {
namespace {

using Id = SavedModel::Id;

/// Each line, or its number, as the `column` says.
Tensor columnOfLines(std::string_view text, const Config& options, std::string_view column, DType dtype) {
  constexpr int lineNumber = -1;
  const int index = options.get<int>(column);
  if (index >= 0) throw FormatError("lamina reads a table's file only as whole lines");
  std::vector<std::string> lines;
  std::vector<std::int64_t> numbers;
  for (const auto part : std::views::split(text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)), '\n')) {
    if (std::ssize(numbers) == options.get("vocab_size", -1)) break;
    std::erase(lines.emplace_back(part.begin(), part.end()), '\r');
    numbers.push_back(index == lineNumber      ? (Dim(numbers.size()) + options.get<std::int64_t>("offset", 0)).value()
                      : dtype == DType::String ? 0
                                               : parseIntegerToken(lines.back()));
  }
  const Shape shape{lines.size()};
  return index != lineNumber && dtype == DType::String ? Tensor::of(shape, std::move(lines))
                                                       : Tensor::of(shape, std::move(numbers));
}

/// What a resource's function does with the objects that it binds, which are its arguments.
std::pair<Function, std::vector<Id>> functionOfResource(const SavedModel& model, Id resource, std::string_view name) {
  const std::optional<Id> function = model.objects().child(resource, name);
  const std::vector<SavedModel::Trace> traces = function ? model.tracesOf(*function) : std::vector<SavedModel::Trace>();
  if (traces.empty())
    throw FormatError("a trace takes an object that is neither a variable, nor a constant, nor a table");
  Inliner inliner(model.served().graph);
  Edges arguments;
  for (const Id object : traces[0].bound) {
    const std::optional<std::string> constant = model.nodeOfConstant(object);
    arguments.push_back(constant ? inliner.fetch({*constant})[0] : Edge::argument(arguments.size()));
  }
  inliner.call(traces[0].function, arguments);
  return {inliner.function(), traces[0].bound};
}

}  // namespace

std::vector<Config> tensorsIn(const ConfigValue& structure) {
  if (structure.isConfig() && structure.config().contains(SavedModel::tensorKey)) return {structure.config()};
  std::vector<Config> all;
  const auto add = [&](const ConfigValue& item) { std::ranges::move(tensorsIn(item), std::back_inserter(all)); };
  if (structure.isList()) std::ranges::for_each(structure.list(), add);
  if (structure.isConfig()) std::ranges::for_each(structure.config(), add, &Config::Entry::value);
  return all;
}

Traces::Input inputOf(const Config& tensor) {
  return {tensor.get<std::optional<Shape>>("shape"), tensor.get<std::string>(SavedModel::tensorKey)};
}

std::pair<Tensor, Tensor> contentsOfTable(const SavedModel& model, Id table) {
  const auto [function, bound] = functionOfResource(model, table, "_initialize");
  for (const Node& node : function.nodes) {
    if (node.op == "LookupTableImportV2" && node.inputs.size() == 3) {
      const std::optional<Tensor>& keys = function.sourceOf(node.inputs[1]).value;
      const std::optional<Tensor>& values = function.sourceOf(node.inputs[2]).value;
      if (keys && values) return {*keys, *values};
    }
    if (node.op != "InitializeTableFromTextFileV2" || node.inputs.size() != 2 || node.inputs[1].node != 0) continue;
    const std::string text = model.contentOfAsset(bound[node.inputs[1].output]).value_or("");
    const Config types = functionOfResource(model, table, "_create_resource").first.nodes.back().attributes;
    return {columnOfLines(text, node.attributes, "key_index", nearestDType(types.get<std::string>("key_dtype"))),
            columnOfLines(text, node.attributes, "value_index", nearestDType(types.get<std::string>("value_dtype")))};
  }
  // A table that can change is among the variables.
  const Checkpoint checkpoint = model.variables();
  const std::optional<StoredArray> keys = checkpoint.tensorOf(table, "-keys");
  const std::optional<StoredArray> values = checkpoint.tensorOf(table, "-values");
  if (!keys || !values) throw FormatError("it does not hold the contents of one of its tables");
  return {checkpoint.read(keys->path), checkpoint.read(values->path)};
}

ObjectTraces::ObjectTraces(const SavedModel& model, Id object, bool isFrozen)
    : model_(&model), object_(object), descendants_(model.objects().descendants(object, true)) {
  for (const ObjectGraph::Descendant& each : descendants_) descendantPlaces_.emplace(each.id, descendantPlaces_.size());
  if (!isFrozen && model.objects().child(object, "trainable_variables")) trainable_ = listedIn("trainable_variables");
  for (const Id variable : listedIn("variables")) {
    if (model.variable(variable)) placeOf(variable);
  }
}

std::set<Id> ObjectTraces::listedIn(std::string_view attribute) const {
  std::set<Id> listed;
  if (const std::optional<Id> list = model_->objects().child(object_, attribute)) {
    for (const ObjectGraph::Child& item : model_->objects().children(*list)) listed.insert(item.id);
  }
  return listed;
}

std::vector<SavedModel::Trace> ObjectTraces::tracesOf(std::string_view name, bool isTraining) const {
  const std::optional<Id> function = model_->objects().child(object_, name);
  std::vector<SavedModel::Trace> traces = function ? model_->tracesOf(*function) : std::vector<SavedModel::Trace>();
  std::erase_if(traces, [&](const SavedModel::Trace& trace) {
    return trace.arguments.contains("training") && (trace.arguments.at("training") == true) != isTraining;
  });
  return traces;
}

std::optional<std::size_t> ObjectTraces::placeOf(Id variable) {
  if (const auto known = places_.find(variable); known != places_.end()) return known->second;
  const SavedModel::Variable saved = model_->variable(variable).value();
  const DType dtype = nearestDType(saved.type);
  if (dtype != DType::Float32 && (saved.name.ends_with("seed_generator_state") || saved.name.ends_with("StateVar")))
    return std::nullopt;
  if (!descendantPlaces_.contains(variable))
    fail<FormatError>("it uses the variable {}, which belongs to another layer", quote(saved.name));
  std::vector<std::string> path;
  for (std::size_t place = descendantPlaces_.at(variable); place != 0; place = descendants_[place].parent)
    path.emplace(path.begin(), descendants_[place].name);
  const int earlier = nameCounts_[saved.name]++;
  weights_.push_back({earlier == 0 && !saved.name.empty() ? saved.name : fmt::format("{}#{}", saved.name, earlier + 1),
                      path,
                      {saved.shape, dtype},
                      dtype == DType::Float32 && (trainable_ ? trainable_->contains(variable) : saved.isTrainable)});
  return places_[variable] = weights_.size() - 1;
}

Edge ObjectTraces::bind(Id object, Inliner& inliner, std::size_t inputs) {
  if (model_->variable(object)) {
    const std::optional<std::size_t> place = placeOf(object);
    return place ? Edge::argument(2 * inputs + *place) : Edge();
  }
  if (const std::optional<std::string> constant = model_->nodeOfConstant(object)) return inliner.fetch({*constant})[0];
  if (!model_->objects().child(object, "_initialize")) return {};
  const auto [keys, values] = contentsOfTable(*model_, object);
  return inliner.add(
      {.op = "LookupTable",
       .inputs = {inliner.add({.op = "Const", .value = keys}), inliner.add({.op = "Const", .value = values})}});
}

Function ObjectTraces::inlined(const SavedModel::Trace& trace, Edges tensors, std::size_t inputs) {
  Inliner inliner(model_->served().graph);
  for (const Id object : trace.bound) tensors.push_back(bind(object, inliner, inputs));
  Edges results = inliner.call(trace.function, tensors);
  results.resize(std::min(results.size(), tensorsIn(trace.results).size()));
  return std::move(inliner).finish(results);
}

}  // namespace lamina::detail::tf
