#include "keras/read/saved_model/traced_calls.hpp"

#include "keras/dialects/saved_call.hpp"

namespace lamina::detail {
namespace {

/// Where a trace gets its tensors in one call.
struct Binding {
  std::vector<Reference> references;
  std::vector<tf::Traces::Input> inputs;
  std::vector<std::pair<bool, std::size_t>> sources;  ///< For each tensor, whether it is a mask, and of which input
};

/// Keras gives a layer the masks of its first argument, in the same structure.
void bindMasks(const ConfigValue& masks, std::size_t& input, Binding& binding) {
  if (masks.isList()) {
    for (const ConfigValue& item : masks.list()) bindMasks(item, input, binding);
  } else if (masks.isConfig() && !masks.config().contains(tf::SavedModel::tensorKey)) {
    for (const Config::Entry& entry : masks.config()) bindMasks(entry.value, input, binding);
  } else if (++input; masks.isConfig()) {
    binding.sources.emplace_back(true, input - 1);
  }
}

/// Nothing if the trace is of a call with other tensors or other constants.
std::optional<Binding> bind(const tf::SavedModel::Trace& trace, const SavedCall& call) {
  const std::vector<Reference> positional = referencesIn(call.args[0]);
  std::size_t used = 0;
  Binding binding;
  for (const auto& [name, value] : trace.arguments) {
    const std::vector<Config> tensors = tf::tensorsIn(value);
    const ConfigValue* given = call.kwargs.find(name);
    std::vector<Reference> references = given != nullptr ? referencesIn(*given) : std::vector<Reference>();
    if (given == nullptr && name == "mask") {
      std::size_t input = 0;
      bindMasks(value, input, binding);
      continue;
    }
    if (given != nullptr && tensors.empty() && name != "training" && *given != value) return std::nullopt;
    while (given == nullptr && references.size() < tensors.size() && used < positional.size())
      references.push_back(positional[used++]);
    if (references.size() != tensors.size()) return std::nullopt;
    for (std::size_t index = 0; index < tensors.size(); ++index) {
      binding.sources.emplace_back(false, binding.inputs.size());
      binding.inputs.push_back(tf::inputOf(tensors[index]));
      binding.references.push_back(references[index]);
    }
  }
  for (const auto& [isMask, input] : binding.sources) {
    if (input >= binding.inputs.size()) return std::nullopt;
    binding.inputs[input].isMasked = binding.inputs[input].isMasked || isMask;
  }
  return binding.references.size() == referencesIn(call).size() ? std::optional(binding) : std::nullopt;
}

/// A layer in a Sequential model has none on record, and takes whatever the one before it gives.
std::vector<SavedCall> callsOf(const Config& object, const std::vector<tf::SavedModel::Trace>& traces) {
  std::vector<SavedCall> calls;
  std::ranges::transform(object.get<ConfigValue::List>("inbound_nodes", {}), std::back_inserter(calls), readCall);
  if (object.contains("inbound_nodes") || traces.empty() || traces[0].arguments.empty()) return calls;
  const std::size_t count = tf::tensorsIn(traces[0].arguments.begin()->value).size();
  return {readCall(ConfigValue::List(count, ConfigValue::List{"", 0, 0}))};
}

}  // namespace

std::optional<TracedCalls> traceCalls(const Config& object, const tf::SavedModel& model, tf::SavedModel::Id node) {
  tf::ObjectTraces source(model, node, !object.at("config").config().get("trainable", true));
  const std::vector<SavedCall> calls = callsOf(object, source.tracesOf("__call__"));
  const auto trains = [](const SavedCall& call) { return call.kwargs.get<ConfigValue>("training", {}) == true; };
  if (calls.empty()) return std::nullopt;
  TracedCalls traced{{.isTraining = trains(calls[0])}, ConfigValue::List(calls.size()), {}};
  for (const tf::SavedModel::Trace& trace : source.tracesOf("__call__", traced.traces.isTraining)) {
    std::vector<Binding> bindings;
    for (const SavedCall& call : calls) {
      if (const std::optional<Binding> binding = bind(trace, call); binding && trains(call) == trains(calls[0]))
        bindings.push_back(*binding);
    }
    if (bindings.size() != calls.size() ||
        std::ranges::count(traced.traces.variants, bindings[0].inputs, &tf::Traces::Variant::inputs) != 0)
      continue;
    const std::size_t inputs = bindings[0].inputs.size();
    tf::Edges tensors;
    for (const auto& [isMask, input] : bindings[0].sources)
      tensors.push_back(tf::Edge::argument(input + (isMask ? inputs : 0)));
    traced.traces.variants.push_back({bindings[0].inputs, source.inlined(trace, tensors, inputs)});
    std::ranges::transform(bindings, traced.calls.begin(), [](const Binding& binding) {
      ConfigValue::List triples;
      for (const Reference& from : binding.references)
        triples.emplace_back(ConfigValue::List{from.layer, from.call, from.output});
      return triples;
    });
  }
  if (traced.traces.variants.empty()) return std::nullopt;
  traced.traces.weights = source.weights();
  for (const auto& [variable, place] : source.variables()) traced.variables.push_back(variable);
  return traced;
}

}  // namespace lamina::detail
