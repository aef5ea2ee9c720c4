#include "functions/kinds.hpp"

#include "layers/tensor_config.hpp"

#include <algorithm>

namespace lamina::detail {
namespace kinds {

OperationKind moving(OperationKind kind) {
  kind.flow = OperationKind::Flow::Moving;
  return kind;
}

Tensor flatIfNoAxis(const Tensor& x, Axis axis) { return axis ? x : ops::reshape(x, {-1}); }

Tensor castTo(const Tensor& x, const DTypeName& dtype) { return dtype ? castByName(x, *dtype) : x; }

Tensor checkedFloats(const Tensor& x) {
  if (x.dtype() != DType::Float32) fail<ValueError>("lamina needs floats here, not {}", toString(x.dtype()));
  return x;
}

}  // namespace kinds

std::span<const OperationKind> OperationKind::all() {
  static const kinds::Kinds table = [] {
    using namespace kinds;
    Kinds joined;
    for (const auto family : {elementwiseKinds, activationKinds, reducingKinds, layoutKinds, indexingKinds, neuralKinds,
                              imageKinds, signalKinds}) {
      std::ranges::move(family(), std::back_inserter(joined));
    }
    return joined;
  }();
  return table;
}

const OperationKind* OperationKind::find(std::string_view className) {
  const auto found = std::ranges::find(all(), className, &OperationKind::className);
  return found != all().end() ? &*found : nullptr;
}

}  // namespace lamina::detail
