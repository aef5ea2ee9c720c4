// What the handles to one layer share, and the graph that calling layers makes.
#pragma once

#include <lamina/layers/layer.hpp>

#include "layers/call_arguments.hpp"
#include "layers/common_options.hpp"
#include "layers/links.hpp"
#include "layers/variable.hpp"

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

namespace lamina::detail {

struct MaskedTensors {
  Tensors values;
  Masks masks;                                 ///< One for each value
  std::map<std::size_t, Mask> leftOnInputs{};  ///< Of a model's results: the masks of its inputs that it changed
};

/// One call of a layer: a node of the graph. An input or a constant is a call without inputs.
struct Call {
  Call(LayerPtr called, Symbols symbols, CallOptions arguments, const MaskedTensors& results);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  LayerPtr layer;
  Symbols inputs;
  CallOptions options;
  std::vector<TensorType> outputs;
  Masks masks;           ///< Of the outputs, without values
  Tensors placeholders;  ///< What later calls infer from: the outputs without values, unless those are sizes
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

  std::recursive_mutex mutex;  // for what a layer settles on first use: its name, and being built
  std::string name;
  bool nameIsSettled = false;
  bool built = false;
  std::uint64_t buildNumber = 0;  // counts up over all layers
  std::atomic<bool> trainable = true;
  bool keepsOwnFlag = false;         // when a frozen layer around it is built, as in a file of Keras 3
  std::atomic<int> loraEdition = 0;  // counts the times that LoRA was enabled after it was built
  std::atomic<std::int64_t> eagerRuns = 0;
  std::vector<VariablePtr> variables;
  std::vector<Sublayer> sublayers;
  Shapes builtFor;
  CommonOptions common;
  Links links;

  bool isTrainStep = false;  // which may call any layer
  // A clone of a user's layer still has the original's inner layers as members, so it declares and calls clones of
  // them.
  std::function<LayerPtr(const Layer&)> cloneInner;
  std::map<std::shared_ptr<LayerState>, LayerPtr> standIns;
};

/// The private side of Layer and Symbol.
struct LayerAccess {
  static LayerState& state(const Layer& layer) { return layer.checkedState(); }
  static const std::shared_ptr<LayerState>& sharedState(const Layer& layer) { return layer.state_; }
  static void setState(Layer& layer, std::shared_ptr<LayerState> state) { layer.state_ = std::move(state); }

  static void checkInputs(const Layer& layer, const Shapes& inputs) { layer.checkInputs(inputs); }
  static Builder builderOf(LayerState& declared) { return Builder(declared); }
  /// Declares a variable of another layer as one's own too.
  static void share(const VariablePtr& variable, Builder& builder) { builder.state_->variables.push_back(variable); }
  /// One that has its input.
  static bool isModel(const Layer& layer) { return !layer.ownInputs().empty(); }

  static const Call& call(const Symbol& symbol) { return symbol.call(); }
  static std::size_t outputIndex(const Symbol& symbol) { return symbol.index_; }
  static Symbols outputsOf(const std::shared_ptr<Call>& call);

  static Mask mask(const Symbol& symbol) { return call(symbol).masks.at(symbol.index_); }

  static Tensor placeholder(const Symbol& symbol) { return call(symbol).placeholders.at(symbol.index_); }
  /// Lets an input have the mask that it will come with when its model is called.
  static void assumeMask(const Symbol& input, const Mask& mask) { input.call().masks.at(0) = mask; }

  /// The outputs of a call and their masks, without values. It builds the layer, but links nothing.
  static MaskedTensors infer(const Layer& layer, const Symbols& inputs, const CallOptions& options);
  /// Links a call, whose outputs are known, into the graph.
  static Symbols link(const Layer& layer, const Symbols& inputs, const CallOptions& options,
                      const MaskedTensors& results);
};

/// For messages: "layer 'dense_1' (Dense)".
std::string label(const Layer& layer);

}  // namespace lamina::detail
