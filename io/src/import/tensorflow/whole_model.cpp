#include "import/tensorflow/whole_model.hpp"

#include <numeric>

namespace lamina::detail::tf {
namespace {

/// Keras numbers the outputs of a list in these names, which TensorFlow then sorts as text.
bool isNumberedOutput(std::string_view name) {
  constexpr std::string_view stem = "output_";
  return name.starts_with(stem) && name.find_first_not_of("0123456789", stem.size()) == std::string_view::npos;
}

WholeModel wholeModelOf(ObjectTraces object, const SavedModel::Trace& trace,
                        const std::vector<std::string>& outputNames) {
  WholeModel whole;
  std::vector<Traces::Input> inputs;
  Edges tensors;
  for (const Config& tensor : tensorsIn(trace.arguments)) {
    whole.inputNames.push_back(tensor.get<std::string>("name"));
    tensors.push_back(Edge::argument(inputs.size()));
    inputs.push_back(inputOf(tensor));
  }
  whole.traces.variants.push_back({inputs, object.inlined(trace, tensors, inputs.size())});
  whole.traces.weights = object.weights();
  std::vector<std::string> keys;
  if (trace.results.isConfig() && !trace.results.config().contains(SavedModel::tensorKey))
    std::ranges::transform(trace.results.config(), std::back_inserter(keys), &Config::Entry::key);
  whole.orderOutputs(keys, outputNames);
  return whole;
}

/// The one that serves by default, or else the only one.
std::vector<SavedModel::Trace> signatureOf(const SavedModel& model) {
  const std::optional<SavedModel::Id> all = model.objects().child(0, "signatures");
  if (!all) return {};
  const std::vector<ObjectGraph::Child>& listed = model.objects().children(*all);
  const std::optional<SavedModel::Id> chosen =
      listed.size() == 1 ? listed[0].id : model.objects().child(*all, "serving_default");
  return chosen ? model.tracesOf(*chosen) : std::vector<SavedModel::Trace>();
}

WholeModel mainTraceOf(const SavedModel& model, const std::vector<std::string>& outputNames) {
  const ObjectTraces root(model, 0);
  const std::vector<SavedModel::Trace> calls = root.tracesOf("__call__");
  // Only this trace of a Keras 2 model has the masks that come unseen with a tensor, and only the other keeps the order
  // of the outputs.
  if (const std::optional<WholeModel> flat = flatTraceOf(model, outputNames)) {
    const WholeModel& whole = *flat;
    if (whole.outputKeys.empty() || calls.empty()) return whole;
    WholeModel ordered = wholeModelOf(root, calls[0], {});
    if (ordered.inputNames.size() != whole.inputNames.size() ||
        countBooleanReads(ordered.variant().function) < countBooleanReads(whole.variant().function)) {
      return whole;
    }
    ordered.inputNames = whole.inputNames;
    return ordered;
  }
  std::vector<SavedModel::Trace> traces;
  if (model.objects().child(0, "_all_variables")) {
    traces = root.tracesOf("serve");  // of an export, with the model's own order
  } else if (model.objects().child(0, "keras_api")) {
    traces = calls;
  }
  if (traces.empty()) traces = signatureOf(model);
  if (traces.empty()) traces = calls;
  if (!traces.empty()) return wholeModelOf(root, traces[0], {});
  throw FormatError("it was saved with no trace of the model, and with no one signature that serves by default");
}

}  // namespace

void WholeModel::orderOutputs(std::vector<std::string> keys, std::vector<std::string> wanted) {
  Edges& results = traces.variants[0].function.results;
  if (keys.size() != results.size() || keys.size() == 1) return;
  if (wanted.empty() && std::ranges::all_of(keys, isNumberedOutput)) {
    wanted = keys;
    std::ranges::stable_sort(wanted, {}, std::ranges::size);
  }
  if (wanted.empty()) {
    outputKeys = std::move(keys);
    return;
  }
  std::map<std::string, Edge> byKey;
  for (const std::string& key : keys) byKey.emplace(key, results[byKey.size()]);
  results.clear();
  for (const std::string& name : wanted) {
    if (!byKey.contains(name)) fail<FormatError>("its trace has no output named {}", quote(name));
    results.push_back(byKey.at(name));
  }
}

Config WholeModel::toConfig() const {
  using List = ConfigValue::List;
  if (inputNames.empty() || variant().function.results.empty())
    throw FormatError("its graph has no inputs or no outputs");
  List layers;
  List inputs;
  std::set<std::string> names{name};
  for (const auto& [shape, type, isMasked] : variant().inputs) {
    std::string own = inputNames[inputs.size()];
    while (own.empty() || !names.insert(own).second)
      own += fmt::format("{}_{}", own.empty() ? "input" : "", inputs.size() + 1);
    const Config options{{"name", own}, {"batch_input_shape", shape.value_or(Shape{None})}, {"dtype", type}};
    layers.emplace_back(
        Config{{"class_name", "InputLayer"}, {"config", options}, {"name", own}, {"inbound_nodes", List()}});
    inputs.emplace_back(List{own, 0, 0});
  }
  Config traced = tracedObject(className, name, true, traces);
  traced.set("inbound_nodes", List(1, inputs));
  layers.emplace_back(std::move(traced));
  List outputs;
  std::vector<Config::Entry> keyed;
  while (outputs.size() < variant().function.results.size()) outputs.emplace_back(List{name, 0, outputs.size()});
  for (const std::string& key : outputKeys) keyed.push_back({key, outputs[keyed.size()]});
  return {{"class_name", "Functional"},
          {"config", Config{{"name", name},
                            {"layers", layers},
                            {"input_layers", inputs},
                            {"output_layers", keyed.empty() ? ConfigValue(outputs) : Config(keyed)}}}};
}

WholeModel wholeModelOf(const SavedModel& model, const std::vector<std::string>& outputNames) {
  WholeModel whole = mainTraceOf(model, outputNames);
  const Config metadata = model.metadataOf(0);
  whole.name = metadata.get("name", whole.name);
  whole.className = metadata.get("class_name", whole.className);
  return whole;
}

std::optional<WholeModel> flatTraceOf(const SavedModel& model, const std::vector<std::string>& outputNames) {
  const ObjectTraces root(model, 0);
  const std::vector<SavedModel::Trace> traces = root.tracesOf("_default_save_signature");
  return traces.empty() ? std::nullopt : std::optional(wholeModelOf(root, traces[0], outputNames));
}

int countBooleanReads(const Node& node) {
  const auto isBoolean = [&](std::string_view type) { return node.attributes.get<ConfigValue>(type, {}) == "bool"; };
  int count =
      isBoolean("T") || isBoolean("SrcT") || node.op.starts_with("Logical") || node.op.starts_with("Select") ? 1 : 0;
  for (const Function& body : node.bodies) count += countBooleanReads(body);
  return count;
}

int countBooleanReads(const Function& function) {
  return std::transform_reduce(function.nodes.begin(), function.nodes.end(), 0, std::plus(),
                               [](const Node& node) { return countBooleanReads(node); });
}

}  // namespace lamina::detail::tf
