#include "functions/kinds.hpp"

#include "layers/tensor_config.hpp"

#include <algorithm>

namespace lamina::detail {
namespace kinds {

OperationKind kind(std::string_view name, std::string_view module, Names operands, Names options,
                   const std::function<Tensor(const Call&)>& run) {
  return {name, module, std::move(operands), std::move(options),
          [run](const Call& call) { return Tensors{run(call)}; }};
}

OperationKind ofX(std::string_view name, Names options, Tensor (*run)(const Tensor&, const Call&),
                  std::string_view module) {
  return kind(name, module, {"x"}, std::move(options), [run](const Call& call) { return run(call.tensor(), call); });
}

OperationKind unary(std::string_view name, Tensor (*run)(const Tensor&), std::string_view module) {
  return kind(name, module, {"x"}, {}, [run](const Call& call) { return run(call.tensor()); });
}

OperationKind binary(std::string_view name, const std::function<Tensor(const Tensor&, const Tensor&)>& run,
                     std::string_view module) {
  return kind(name, module, {"x1", "x2"}, {},
              [run](const Call& call) { return run(call.tensor("x1"), call.tensor("x2")); });
}

Tensor flatIfNoAxis(const Tensor& x, const Call& call) {
  return call.value("axis").isNull() ? ops::reshape(x, {-1}) : x;
}

Tensor castTo(const Tensor& x, const Call& call) {
  return castByName(x, call.get<std::string>("dtype", std::string(toString(x.dtype()))));
}

}  // namespace kinds

std::span<const OperationKind> operationKinds() {
  static const std::vector<OperationKind> table = [] {
    std::vector<OperationKind> all;
    for (const auto family : {kinds::elementwiseKinds, kinds::activationKinds, kinds::reducingKinds, kinds::layoutKinds,
                              kinds::imageKinds}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    return all;
  }();
  return table;
}

}  // namespace lamina::detail
