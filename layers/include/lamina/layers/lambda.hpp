#pragma once

#include <lamina/layers/layer.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <utility>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct LambdaOptions {
  std::string name{};
};

/// A function of `lamina::ops` as a layer. It is saved as Keras' op nodes, so its file opens without the function.
///
/// The function takes one, two or three `Tensor`s, or any number as `Tensors`, and gives a `Tensor` or `Tensors`. It is
/// traced, by any thread and at other sizes than it will meet, so it must have no effects, and must not choose between
/// ops by a size that is None in the model. It has no weights, and drops any mask.
class Lambda final : public LayerOf<Lambda> {
 public:
  template <class Callable>
    requires(!std::derived_from<Callable, Layer>)
  explicit Lambda(Callable callable, const LambdaOptions& options = {})
      : Lambda(options,
               [callable = std::move(callable)](const Tensors& inputs) { return asList(spread(callable, inputs)); }) {}

  /// As a function of a list of tensors.
  const std::function<Tensors(const Tensors&)>& function() const { return *function_; }

  std::string className() const override { return "Lambda"; }
  using Layer::forward;
  Tensors forward(const Tensors& inputs, Context& context) const override;

 private:
  Lambda(const LambdaOptions& options, std::function<Tensors(const Tensors&)> function);

  static void checkCount(const Tensors& inputs, std::size_t count);
  static Tensors asList(Tensor one) { return {std::move(one)}; }
  static Tensors asList(Tensors all) { return all; }

  template <class Callable>
  static auto spread(const Callable& callable, const Tensors& inputs) {
    if constexpr (std::invocable<const Callable&, const Tensor&>) {
      checkCount(inputs, 1);
      return callable(inputs[0]);
    } else if constexpr (std::invocable<const Callable&, const Tensor&, const Tensor&>) {
      checkCount(inputs, 2);
      return callable(inputs[0], inputs[1]);
    } else if constexpr (std::invocable<const Callable&, const Tensor&, const Tensor&, const Tensor&>) {
      checkCount(inputs, 3);
      return callable(inputs[0], inputs[1], inputs[2]);
    } else {
      return callable(inputs);
    }
  }

  std::shared_ptr<const std::function<Tensors(const Tensors&)>> function_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
