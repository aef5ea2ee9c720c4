#include "keras/read/graph_reader.hpp"

#include "core/fail.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/structure.hpp"
#include "keras/read/call_binding.hpp"
#include "keras/read/narrow_integers.hpp"
#include "layers/added_measures.hpp"
#include "models/model_graph.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <unordered_map>

namespace lamina::detail {
namespace {

class GraphReader {
 public:
  GraphReader(const std::vector<GraphEntry>& entries, const Config& config, const Dialect& dialect,
              const std::optional<Sketch>& sketch)
      : dialect_(dialect),
        sketch_(sketch),
        inputs_(withTensorsTagged(untagged(config.at("input_layers")))),
        outputs_(withTensorsTagged(untagged(config.at("output_layers")))) {
    for (const GraphEntry& entry : entries) addCalls(entry);
    if (dialect.generation() < 3) findFirstCallNumbers();
    for (std::size_t id = 0; id < calls_.size(); ++id) linkOperands(id);
    for (const Reference& output : referencesIn(outputs_)) markRead(calls_[callOf(output, true)], output, nullptr);
    for (PendingCall& call : calls_) call.isRead = call.isRead || addsMeasure(*call.entry->layer);
    checkEveryCallIsRead();
  }

  Model connect(const std::string& name) {
    // Calls are made in the file's order where they can be, so that each layer's first call is its first in Keras.
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
    for (std::size_t id = 0; id < calls_.size(); ++id) {
      if (calls_[id].waitingFor == 0) ready.push(id);
    }
    while (!ready.empty()) {
      PendingCall& call = calls_[ready.top()];
      ready.pop();
      if (call.outputs.empty()) call.outputs = make(call);
      for (const std::size_t reader : call.readers) {
        if (--calls_[reader].waitingFor == 0) ready.push(reader);
      }
    }
    if (const auto stuck = std::ranges::find_if(calls_, &PendingCall::waitingFor); stuck != calls_.end()) {
      fail<FormatError>("the layers form a cycle, so the inputs of {} can never be computed",
                        label(*stuck->entry->layer));
    }
    ModelGraph::Extras extras{.inputForm = nestedFormOf(inputs_), .outputForm = nestedFormOf(outputs_)};
    for (const PendingCall& call : calls_) {
      extras.order.push_back(call.entry->layer);
      if (addsMeasure(*call.entry->layer)) extras.measures.push_back(call.outputs[0]);
    }
    return ModelGraph::assemble(endpoints(inputs_), endpoints(outputs_), name, extras);
  }

 private:
  struct PendingCall {
    const GraphEntry* entry;
    SavedCall saved{};
    Symbols outputs{};
    std::vector<std::size_t> readers{};
    std::size_t waitingFor = 0;
    bool isRead = false;
    std::vector<TensorType> recordedOutputs{};  // for a sketch
  };

  struct LayerCalls {
    const GraphEntry* entry;
    std::size_t first;
    std::int64_t count;
    std::int64_t firstNumber = 0;  // what the file calls the first of them
  };

  static const Model* asModel(const LayerCalls& calls) { return dynamic_cast<const Model*>(calls.entry->layer.get()); }

  Symbols make(const PendingCall& call) const {
    const Layer& layer = *call.entry->layer;
    const auto [inputs, options] = bindCall(layer, call.saved, dialect_, sketch_.has_value(),
                                            [&](const Reference& tensor) { return symbolOf(tensor, false); });
    if (inputs.empty()) return layer.invoke(inputs, options);  // which is an error, also in a sketch
    if (sketch_) return Sketch::link(layer, inputs, options, call.recordedOutputs);
    return fittedToIntegers(layer, inputs[0])->invoke(inputs, options);
  }

  void markRead(PendingCall& call, const Reference& read, const Config* reader) const {
    call.isRead = true;
    if (sketch_) sketch_->note(call.recordedOutputs, read, reader);
  }

  void addCalls(const GraphEntry& entry) {
    const std::size_t first = calls_.size();
    if (entry.input) {
      calls_.push_back({.entry = &entry, .outputs = {*entry.input}});
    } else {
      withContext([&] { return label(*entry.layer); },
                  [&] {
                    for (const ConfigValue& node : entry.saved->at("inbound_nodes").list()) {
                      calls_.push_back({&entry, readCall(node)});
                      calls_.back().saved.isOfOperation = entry.replacesOperation;
                      if (sketch_) calls_.back().recordedOutputs = sketch_->outputsOf(*entry.saved);
                    }
                  });
    }
    for (std::size_t id = first; id < calls_.size(); ++id) size_.add(*entry.layer);
    if (!layers_.emplace(entry.name, LayerCalls{&entry, first, static_cast<std::int64_t>(calls_.size() - first)})
             .second) {
      fail<FormatError>("two layers of one model are named {}", quote(entry.name));
    }
  }

  /// Keras 2 counts a nested model's own graph as its call 0, except for some Sequential models. As every saved call is
  /// read by something, the lowest number in use tells which.
  void findFirstCallNumbers() {
    for (auto& [name, calls] : layers_) calls.firstNumber = asModel(calls) != nullptr ? 1 : 0;
    const auto note = [this](const std::vector<Reference>& references) {
      for (const Reference& reference : references) {
        if (const auto found = layers_.find(reference.layer); found != layers_.end() && reference.call == 0) {
          found->second.firstNumber = 0;
        }
      }
    };
    for (const PendingCall& call : calls_) note(referencesIn(call.saved));
    note(referencesIn(outputs_));
  }

  std::size_t callOf(const Reference& reference, bool isEndpoint) const {
    const auto found = layers_.find(reference.layer);
    if (found == layers_.end()) fail<FormatError>("there is no layer named {} to read from", quote(reference.layer));
    const LayerCalls& calls = found->second;
    std::int64_t skipped = calls.firstNumber;
    if (dialect_.generation() == 3) {
      const bool isFunctional = asModel(calls) != nullptr && asModel(calls)->className() != "Sequential";
      if (isEndpoint && isFunctional) skipped = 1;
      // Keras 3.0 and 3.1 also counted calls outside this model, which is harmless if there is only one inside.
      if (calls.count == 1 && (asModel(calls) != nullptr || dialect_.isBefore({3, 2, 0}))) skipped = reference.call;
      if (calls.count > 1 && !isEndpoint && !dialect_.isBefore({3, 2, 0}) && dialect_.isBefore({3, 3, 0})) {
        fail<FormatError>("Keras 3.2 did not record which call of the shared layer {} is meant",
                          quote(reference.layer));
      }
    }
    if (reference.call < skipped || reference.call - skipped >= calls.count) {
      fail<FormatError>("there is no call {} of the layer {} to read from", reference.call, quote(reference.layer));
    }
    return calls.first + (reference.call - skipped);
  }

  void linkOperands(std::size_t id) {
    PendingCall& call = calls_[id];
    const auto waitFor = [&](std::size_t earlier) {
      calls_[earlier].readers.push_back(id);
      ++call.waitingFor;
    };
    withContext([&] { return label(*call.entry->layer); },
                [&] {
                  const std::vector<Reference> operands = referencesIn(call.saved);
                  const bool readsOne = operands.size() == 1 && layers_.at(call.entry->name).count == 1;
                  for (const Reference& operand : operands) {
                    waitFor(callOf(operand, false));
                    markRead(calls_[callOf(operand, false)], operand, readsOne ? call.entry->saved : nullptr);
                  }
                });
    if (id > 0 && calls_[id - 1].entry == call.entry) waitFor(id - 1);
  }

  /// Keras saves only the calls that matter, so one that nothing reads means that the numbers are wrong.
  void checkEveryCallIsRead() const {
    for (const PendingCall& call : calls_) {
      if (!call.isRead && layers_.at(call.entry->name).count > 1) {
        fail<FormatError>("nothing reads one of the calls of the shared {}, so the file is miswired",
                          label(*call.entry->layer));
      }
    }
  }

  Symbol symbolOf(const Reference& reference, bool isEndpoint) const {
    const Symbols& outputs = calls_[callOf(reference, isEndpoint)].outputs;
    if (reference.output >= outputs.size()) {
      fail<FormatError>("the layer {} has no output {}", quote(reference.layer), reference.output);
    }
    return outputs[reference.output];
  }

  Endpoints endpoints(const ConfigValue& saved) const {
    Symbols symbols;
    for (const Reference& reference : referencesIn(saved)) symbols.push_back(symbolOf(reference, true));
    if (!saved.isConfig() || asReference(saved) || saved.config().size() != symbols.size()) return symbols;
    std::map<std::string, Symbol> named;
    for (const auto& [key, value] : saved.config()) {
      const std::optional<Reference> reference = asReference(value);
      if (!reference) return symbols;
      named.emplace(key, symbolOf(*reference, true));
    }
    return named;
  }

  Dialect dialect_;
  std::optional<Sketch> sketch_;
  ExpandedSize size_;
  ConfigValue inputs_;
  ConfigValue outputs_;
  std::vector<PendingCall> calls_;
  std::unordered_map<std::string, LayerCalls> layers_;
};

}  // namespace

Model connectGraph(const std::vector<GraphEntry>& entries, const Config& config, const Dialect& dialect,
                   const std::optional<Sketch>& sketch) {
  return GraphReader(entries, config, dialect, sketch).connect(config.get<std::string>("name", ""));
}

}  // namespace lamina::detail
