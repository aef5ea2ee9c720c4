#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/tensor.hpp>
#include <lamina/layers/context.hpp>
#include <lamina/layers/symbol.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

class Model;

/// A handle to a layer whose class is not known.
using LayerPtr = std::shared_ptr<Layer>;
using Layers = std::vector<LayerPtr>;

/// The options of a layer that has no others.
struct LayerOptions {
  std::string name{};
};

struct LoraOptions {
  std::optional<double> alpha{};  ///< The product is scaled by alpha / rank. By default that is 1
  Initializer aInitializer = "he_uniform";
  Initializer bInitializer = "zeros";
};

/// The values of a layer's weights, by name and in Keras' order. Those of a layer inside it are named "layer/weight".
class Weights {
 public:
  using Entry = std::pair<std::string, Tensor>;

  explicit Weights(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  /// Throws ValueError, listing the names, if there is no such weight.
  Tensor at(std::string_view name) const;
  /// As a range of (name, value) pairs.
  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

/// A layer is a handle: its copies are the same layer, with one name, one set of weights and one set of links.
///
/// To write a layer, derive from `LayerOf<YourLayer>` and override `className` and `forward`. Shape inference,
/// fusion and saving follow from them.
class Layer {
 public:
  virtual ~Layer() = default;

  // What a kind of layer defines.

  /// Its name in Keras and in saved files.
  virtual std::string className() const = 0;
  /// The options that make another like it, under Keras' keys. The name and `trainable` are saved without it.
  virtual Config config() const { return {}; }
  /// Declares the weights and inner layers. It runs once, with the shapes of the first call.
  virtual void build(const Shapes& inputs, Builder& builder) const;
  /// Computes the outputs with ops. It is traced rather than run, so it cannot read the inputs' values.
  virtual Tensors forward(const Tensors& inputs, Context& context) const = 0;
  /// By default this traces `forward` on shapes alone. Override it only if `forward` cannot work with `None` sizes;
  /// the outputs are then taken to be float32.
  virtual Shapes computeOutputShape(const Shapes& inputs) const;
  /// The outputs' masks, given the inputs'. It is only asked about masks as the model is traced. The default has none.
  virtual Masks computeMask(const Tensors& inputs, const Masks& masks) const;
  /// Whether it applies an activation other than the identity.
  virtual bool hasActivation() const { return false; }

  // Wiring it into a graph.

  /// Calls the layer, building it if this is the first time, and gives all its outputs.
  Symbols invoke(const Symbols& inputs, const CallOptions& options = {}) const;
  /// As `invoke`, for a layer with one output.
  Symbol operator()(const Symbols& inputs, const CallOptions& options = {}) const;
  Symbol operator()(const Symbol& input, const CallOptions& options = {}) const;

  // Using it on its own.

  /// Builds it for these input shapes, unless it is built already.
  void build(const Shapes& inputs) const;
  /// Runs it at once on real tensors. It also works inside `grad`, a loss or a TrainStep.
  Tensors forward(const Tensors& inputs, const ForwardOptions& options = {}) const;
  Tensor forward(const Tensor& input, const ForwardOptions& options = {}) const;
  /// For one input and one output.
  Shape computeOutputShape(const Shape& input) const;

  // Its place in the graph. `call` counts the layer's calls from 0. Links to layers that no Symbol or Model holds any
  // more disappear, but shapes are remembered.

  /// Those that it reads, and those that read it, over all its calls.
  Layers inboundLayers() const;
  Layers outboundLayers() const;
  /// The latest model to take this layer, or null.
  std::shared_ptr<Model> parentModel() const;
  /// What one call took and gave. The singular forms throw ValueError if there are several. A model that was never
  /// called answers with its own inputs and outputs.
  Symbol input(std::size_t call = 0) const;
  Symbols inputSymbols(std::size_t call = 0) const;
  Shape inputShape(std::size_t call = 0) const;
  Shapes inputShapes(std::size_t call = 0) const;
  Symbol output(std::size_t call = 0) const;
  Symbols outputSymbols(std::size_t call = 0) const;
  Shape outputShape(std::size_t call = 0) const;
  Shapes outputShapes(std::size_t call = 0) const;
  /// `build` and `computeOutputShape` for the input shapes of one call.
  void buildFromInboundLayers(std::size_t call = 0) const;
  Shape computeOutputShapeFromInboundLayers(std::size_t call = 0) const;

  // Its state.

  /// The name it was given, or else one made as Keras makes them: "conv2d", "conv2d_1".
  std::string name() const;
  /// Whether it has declared its weights.
  bool isBuilt() const;
  /// Their current values. Reading a weight for the first time runs its initializer.
  Weights weights() const;
  /// Replaces a weight with a tensor of the same shape. Every model that holds the layer sees the change.
  void setWeight(std::string_view name, const Tensor& value);
  /// Replaces all of them at once or, on any error, none. They go by position, whatever their names.
  void setWeights(const Weights& weights);
  void setWeights(const Tensors& values);
  /// The number of elements in its weights, with each weight counted once.
  std::int64_t paramCount() const;
  std::int64_t trainableParamCount() const;
  /// Whether `fit` may change its weights.
  bool isTrainable() const;
  /// Also sets it for every layer inside this one. Those of a nested model can then be thawed one by one.
  void setTrainable(bool trainable);

  /// For Dense, EinsumDense, an ordinary convolution or an Embedding: freezes the kernel, and trains the product of two
  /// matrices of that rank, which is added to it. Any such product from before becomes a part of the kernel.
  void enableLora(int rank, const LoraOptions& options = {});

  /// Penalises its outputs in training, in place of any `activityRegularizer` among its options. Compile after this.
  void setActivityRegularizer(const Regularizer& regularizer);

  /// Such as "Dense(name='dense', units=10, ...)".
  std::string toString() const;
  /// Another handle to this layer.
  virtual LayerPtr share() const = 0;

  /// Whether the two are handles to one layer.
  friend bool operator==(const Layer& left, const Layer& right) { return left.state_ == right.state_; }

 protected:
  explicit Layer(std::string name = {}, bool trainable = true);
  Layer(const Layer& other);
  Layer(Layer&&) noexcept = default;
  Layer& operator=(const Layer&) = default;
  Layer& operator=(Layer&&) noexcept = default;

  /// Throws if the layer cannot take such inputs. It runs before `build`, and before each `forward`.
  virtual void checkInputs(const Shapes& inputs) const;

 private:
  friend struct detail::LayerAccess;
  friend class detail::Evaluation;

  virtual bool overridesOutputShape() const { return false; }
  /// What a model has without being called.
  virtual Symbols ownInputs() const { return {}; }
  virtual Symbols ownOutputs() const { return {}; }

  /// Throws ValueError for a handle that was moved from.
  detail::LayerState& checkedState() const;

  std::shared_ptr<detail::LayerState> state_;
};

namespace detail {
/// A handle for another layer to keep. Throws ValueError if that would nest layers too deep.
LayerPtr holdLayer(const Layer& inner);
}  // namespace detail

/// Any layer, a temporary too, in a list between braces.
struct AnyLayer {
  AnyLayer(const Layer& layer) : handle(layer.share()) {}

  LayerPtr handle;
};

/// The base of a layer of class `Derived`. It supplies the copying that lets a temporary be called.
template <class Derived, class Base = Layer>
class LayerOf : public Base {
 public:
  LayerPtr share() const override {
    if (typeid(*this) != typeid(Derived)) {
      throw ValueError("a subclass B of a layer class A must derive from LayerOf<B, A>");
    }
    return std::make_shared<Derived>(static_cast<const Derived&>(*this));
  }

 protected:
  using Base::Base;

 private:
  static void declaredByLayer(Shapes (Layer::*)(const Shapes&) const);

  bool overridesOutputShape() const override {
    return !requires { declaredByLayer(&Derived::computeOutputShape); };
  }
};

}  // namespace lamina
LAMINA_END_PUBLIC
