#pragma once

#include "import/tensorflow/function.hpp"
#include "layers/translation.hpp"

namespace lamina::detail::tf {

/// All that is known of a layer from its traces. It is also how lamina saves one that op nodes cannot stand for.
struct Traces {
  struct Weight {
    std::string name;
    std::vector<std::string> path;  ///< The attributes that lead to it from the layer, or else its node's name
    TensorType type;
    bool isTrainable;
  };
  struct Input {
    std::optional<Shape> shape;
    std::string type;
    bool isMasked = false;
    friend bool operator==(const Input&, const Input&) = default;
  };
  /// Its function takes the inputs, then a mask or nothing for each of them, and then all the weights.
  struct Variant {
    std::vector<Input> inputs;
    Function function;
  };

  /// The key of a layer's config that has them.
  static constexpr std::string_view key = "lamina_trace";
  static Traces fromConfig(const Config& config);
  Config toConfig() const;

  std::vector<Weight> weights{};
  std::vector<Variant> variants{};
  bool isTraining = false;
  bool passesMask = false;
  std::optional<Function> outputMask{};  ///< Of its one input
};

/// As a model's config lists such a layer.
Config tracedObject(const std::string& className, const std::string& name, bool trainable, const Traces& traces);

/// A layer whose Python code is not in its file, and that runs from what TensorFlow traced of it.
class TracedLayer final : public LayerOf<TracedLayer, TranslatedLayer> {
 public:
  /// Null unless the saved `object` has traces. Throws FormatError if they have an op that lamina lacks.
  static LayerPtr read(const Config& object);

  const Traces& traces() const { return *traces_; }
  /// The one for such inputs. Throws ShapeError if there is none.
  const Traces::Variant& variantFor(const Tensors& inputs, const Masks& masks) const;
  /// It takes the inputs, those of their masks that the `variant` needs, and the weights. It gives the outputs, and
  /// then the new values of the weights that are states.
  std::function<Tensors(const Tensors&)> functionOf(const Traces::Variant& variant) const;
  std::function<Tensors(const Tensors&)> maskFunction() const;
  bool isStateful() const { return !states_.empty(); }

  std::string className() const override { return className_; }
  Config config() const override { return {{std::string(Traces::key), traces_->toConfig()}}; }
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;
  std::string formulaFor(const Tensors& inputs, const Masks& masks) const override;

 private:
  TracedLayer(std::string className, const Config& config);

  std::string className_;
  std::shared_ptr<const Traces> traces_;
  std::set<std::size_t> states_;  // the weights that a run changes
};

}  // namespace lamina::detail::tf
