#pragma once

#include <lamina/layers/layer.hpp>

#include <string>
#include <utility>

namespace lamina::detail {

/// Keeps the place of a layer that lamina cannot run, in a model that is only there to be summarised. The steps of such
/// a model have the types that its file records, or else `unknownType`.
class UnknownLayer final : public LayerOf<UnknownLayer> {
 public:
  UnknownLayer(std::string className, std::string name, std::string reason)
      : LayerOf(std::move(name)), className_(std::move(className)), reason_(std::move(reason)) {}

  std::string className() const override { return className_; }
  Tensors forward(const Tensors& /*inputs*/, Context& /*context*/) const override { throw FormatError(reason_); }

 private:
  std::string className_;
  std::string reason_;
};

/// Strings come in batches, so no layer gives this.
inline const TensorType unknownType{{}, DType::String};

}  // namespace lamina::detail
