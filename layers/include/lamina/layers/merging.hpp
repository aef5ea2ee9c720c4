// Layers that make one tensor of several.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

namespace detail {

class MergingLayer : public BuiltInLayer {
 public:
  using Layer::forward;
  Tensors forward(const Tensors& inputs, Context& context) const final { return {merge(inputs, context)}; }

 protected:
  using BuiltInLayer::BuiltInLayer;

 private:
  virtual Tensor merge(const Tensors& inputs, Context& context) const = 0;
};

enum class MergeKind : std::uint8_t { Add, Subtract, Multiply, Average, Maximum, Minimum };

class ElementwiseMerge : public MergingLayer {
 public:
  std::string className() const override;
  using Layer::build;
  void build(const Shapes& inputs, Builder& builder) const override;
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;

 protected:
  ElementwiseMerge(MergeKind kind, const LayerOptions& options) : MergingLayer(options.name), kind_(kind) {}

 private:
  void checkInputs(const Shapes& inputs) const override;
  Tensor merge(const Tensors& inputs, Context& context) const override;

  MergeKind kind_;
};

}  // namespace detail

/// Combines its inputs element by element. They broadcast, and one of lower rank gains axes just after the batch.
template <detail::MergeKind Kind>
class MergeOf final : public LayerOf<MergeOf<Kind>, detail::ElementwiseMerge> {
 public:
  explicit MergeOf(const LayerOptions& options = {}) : MergeOf::LayerOf(Kind, options) {}
};

using Add = MergeOf<detail::MergeKind::Add>;
using Subtract = MergeOf<detail::MergeKind::Subtract>;
using Multiply = MergeOf<detail::MergeKind::Multiply>;
using Average = MergeOf<detail::MergeKind::Average>;
using Maximum = MergeOf<detail::MergeKind::Maximum>;
using Minimum = MergeOf<detail::MergeKind::Minimum>;

struct ConcatenateOptions {
  int axis = -1;
  std::string name{};
};

/// Joins its inputs along one axis. Their other sizes must match.
class Concatenate final : public LayerOf<Concatenate, detail::MergingLayer> {
 public:
  explicit Concatenate(const ConcatenateOptions& options = {}) : LayerOf(options.name), axis_(options.axis) {}
  std::string className() const override { return "Concatenate"; }
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;

 private:
  void describe(detail::Fields& fields) override;
  Tensor merge(const Tensors& inputs, Context& context) const override;

  int axis_;
};

struct DotOptions {
  bool normalize = false;  ///< Gives the cosine of the angle instead
  std::string name{};
};

/// For each sample, the dot product along one axis of each of two inputs. The result has the batch axis, the first
/// input's other axes, and then the second's.
class Dot final : public LayerOf<Dot, detail::MergingLayer> {
 public:
  explicit Dot(const Sizes& axes, const DotOptions& options = {});
  std::string className() const override { return "Dot"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInputs(const Shapes& inputs) const override;
  Tensor merge(const Tensors& inputs, Context& context) const override;

  Sizes axes_;
  bool normalize_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
