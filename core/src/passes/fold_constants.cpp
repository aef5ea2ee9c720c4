#include "base/shared_memory.hpp"
#include "core/compact.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "ir/apply.hpp"
#include "passes/rewrite.hpp"

#include <algorithm>
#include <random>

namespace lamina::detail {
namespace {

/// A constant up to this size is known by its elements, and is not worth sharing.
constexpr std::int64_t smallBytes = 4096;

/// What tells an op from the others of its kind, if it is a kind that weights go through.
template <class Kind>
std::optional<std::string> attributesOf(const Kind& op) {
  if constexpr (std::same_as<Kind, op::Unary>) {
    return fmt::format("{} {:a} {:a}", static_cast<int>(op.kind), op.alpha, op.beta);
  } else if constexpr (isAnyOf<Kind, op::Binary, op::Compare>) {
    return fmt::format("{}", static_cast<int>(op.kind));
  } else if constexpr (std::same_as<Kind, op::Reduce>) {
    return fmt::format("{} {} {}", static_cast<int>(op.kind), op.first, op.last);
  } else if constexpr (std::same_as<Kind, op::Transpose>) {
    return fmt::format("{}", op.axes);
  } else if constexpr (std::same_as<Kind, op::Slice>) {
    return fmt::format("{} {}", op.starts, op.steps);
  } else if constexpr (std::same_as<Kind, op::Concat>) {
    return fmt::format("{}", op.axis);
  } else if constexpr (std::same_as<Kind, op::Cast>) {
    return fmt::format("{}", op.givesIds);
  } else if constexpr (isAnyOf<Kind, op::Select, op::Broadcast, op::MatMul>) {
    return "";
  } else {
    return std::nullopt;
  }
}

/// A storage id that stands for how a constant was made. The hash has a secret key, so no file can aim at another's.
std::optional<std::uint64_t> derivedId(const Node& node, const Tensors& operands) {
  std::optional<std::string> recipe = std::visit([](const auto& op) { return attributesOf(op); }, node.op);
  if (!recipe || node.type.dtype == DType::String || byteCount(node.type) <= smallBytes) return std::nullopt;
  *recipe += fmt::format(" {} {} {}", node.op.index(), toString(node.type.dtype), node.type.shape);
  for (const Tensor& operand : operands) {
    const std::int64_t bytes = byteCount(operand.type());
    *recipe += fmt::format(" {} {} ", toString(operand.dtype()), operand.shape());
    *recipe += bytes <= smallBytes ? std::string(static_cast<const char*>(TensorAccess::data(operand)), bytes)
                                   : fmt::to_string(TensorAccess::storageId(operand));
  }
  static const Salt key = [] {
    std::random_device source;
    std::uniform_int_distribution<std::uint64_t> any;
    return std::array{any(source), any(source)};
  }();
  return hashOf(*recipe, key) | std::uint64_t{1} << 63U;
}

}  // namespace

Replacement foldConstants(Rewriter& rewriter, const Node& node) {
  if (!node.laterTypes.empty()) return std::nullopt;
  Tensors values;
  for (const NodeId operand : node.operands) {
    const Tensor* value = rewriter.graph.constant(operand);
    if (value == nullptr) return std::nullopt;
    values.push_back(*value);
  }
  // A long derivation from a large weight would otherwise hold all its steps at once.
  for (const NodeId operand : node.operands) {
    if (rewriter.isUsedOnce(operand)) rewriter.graph.discard(operand);
  }
  const bool isCompact = compactElements(values[0]) != nullptr;
  if (isCompact && node.as<op::Cast>() != nullptr && node.type.dtype == DType::Float32) {
    return rewriter.graph.addConstant(compactAs(values[0], DType::Float32));
  }
  if ((isCompact || halfElements(values[0]) != nullptr) && node.as<op::Reshape>() != nullptr) {
    return rewriter.graph.addConstant(TensorAccess::reshaped(values[0], node.type.shape));
  }
  const auto compute = [&] {
    Tensors plain;
    std::ranges::transform(values, std::back_inserter(plain), expanded);
    return apply(node.op, plain, node.type);
  };
  const std::optional<std::uint64_t> id = derivedId(node, values);
  if (id && isCompact && node.as<op::Transpose>() != nullptr) {
    return rewriter.graph.addConstant(TensorAccess::withStorageId(compacted(compute()), *id));
  }
  if (!id) return rewriter.graph.addConstant(compute());

  // Even where it has to be computed again, its id finds what a device has made of it, such as packed weights.
  static SharedMemory<std::uint64_t> derived;
  const auto elements = derived.findOrMake(*id, [&] { return TensorAccess::storage(compute()); });
  return rewriter.graph.addConstant(TensorAccess::adopt(node.type, elements, *id));
}

}  // namespace lamina::detail
