// What the handles to one layer share, and the graph that calling layers makes.
#pragma once

#include <lamina/layers/layer.hpp>

#include "layers/variable.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

namespace lamina::detail {

/// Applies `convert` to each Symbol or Tensor among a call's arguments.
template <class From, class Convert>
auto convertArguments(const CallArguments<From>& arguments, const Convert& convert) {
  CallArguments<std::invoke_result_t<Convert, From>> converted{.training = arguments.training};
  if (arguments.mask) converted.mask = convert(*arguments.mask);
  for (const From& state : arguments.initialState) converted.initialState.push_back(convert(state));
  return converted;
}

/// The inputs of a call, and then the Symbols or Tensors among its arguments.
template <class Value>
std::vector<Value> operandsOf(std::vector<Value> inputs, const CallArguments<Value>& arguments) {
  convertArguments(arguments, [&](const Value& value) { return inputs.emplace_back(value); });
  return inputs;
}

/// One call of a layer: a node of the graph. An input is a call without inputs.
struct Call {
  Call(LayerPtr called, Symbols symbols, CallOptions arguments, std::vector<TensorType> types);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  LayerPtr layer;
  Symbols inputs;
  CallOptions options;
  std::vector<TensorType> outputs;
};

/// A model, as its layers know it.
class Parent {
 public:
  virtual ~Parent() = default;
  virtual std::shared_ptr<Model> model() = 0;
};

struct LayerState {
  struct Sublayer {
    std::string name;
    LayerPtr layer;
  };

  struct CallRecord {
    std::weak_ptr<Call> call;
    Shapes inputs;
    Shapes outputs;
  };

  std::recursive_mutex mutex;  // for what a layer settles on first use: its name, and being built
  std::string name;
  bool nameIsSettled = false;
  bool built = false;
  std::atomic<bool> trainable = true;
  std::atomic<std::int64_t> eagerRuns = 0;
  std::vector<VariablePtr> variables;
  std::vector<Sublayer> sublayers;
  std::vector<CallRecord> calls;
  std::vector<std::weak_ptr<Call>> consumers;
  std::weak_ptr<Parent> parent;
};

/// The private side of Layer and Symbol.
struct LayerAccess {
  static LayerState& state(const Layer& layer) { return *layer.state_; }
  static const std::shared_ptr<LayerState>& sharedState(const Layer& layer) { return layer.state_; }
  static void setState(Layer& layer, std::shared_ptr<LayerState> state) { layer.state_ = std::move(state); }

  static const Call& call(const Symbol& symbol) { return *symbol.call_; }
  static std::size_t outputIndex(const Symbol& symbol) { return symbol.index_; }
  static Symbols outputsOf(const std::shared_ptr<Call>& call);

  /// Links a call, whose output `types` are known, into the graph.
  static Symbols link(const Layer& layer, const Symbols& inputs, const CallOptions& options,
                      std::vector<TensorType> types);
};

/// For messages: "layer 'dense_1' (Dense)".
std::string label(const Layer& layer);

}  // namespace lamina::detail
