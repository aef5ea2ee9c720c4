#include "backends/cpu/product/scheme.hpp"

#include "backends/cpu/product/epilogue.hpp"
#include "backends/cpu/product/thin.hpp"
#include "core/compact.hpp"

namespace lamina::detail::cpu {
namespace {

using simd::Arithmetic;

Scheme chooseScheme(const Narrowing& narrowing, const Signature& signature, Dim columns) {
  constexpr std::int64_t fewestWeights = 256;
  constexpr std::int64_t deepestSum = 1 << 16;  // of products of two bytes, in 32 bits
  const Tensor* weights = signature.constants[weightsOperand];
  if (weights == nullptr || weights->shape().elementCount() < fewestWeights || hasFewColumns(signature)) return {};
  if (compactElements(*weights) != nullptr) return {Arithmetic::ByteWeights};
  if (narrowing.precision == ComputePrecision::Float32) return {};
  if (narrowing.precision == ComputePrecision::BFloat16) {
    if (simd::narrowProducts(Arithmetic::BFloat16) == nullptr) return {Arithmetic::HalfWeights};
    return {Arithmetic::BFloat16, {Encoding::Kind::BFloat16}};
  }
  if (narrowing.low == 0 && narrowing.high == 0) return {Arithmetic::ByteWeights};
  for (const Arithmetic arithmetic : {Arithmetic::Int8, Arithmetic::Int8Signed, Arithmetic::Int8InPairs}) {
    if (simd::narrowProducts(arithmetic) != nullptr &&
        weights->shape().elementCount() / columns.value() <= deepestSum) {
      return {arithmetic, Encoding::covering(narrowing.low, narrowing.high)};
    }
  }
  return {Arithmetic::ByteWeights};
}

}  // namespace

std::int64_t Scheme::depthsPerWord() const {
  return isPlain() ? 1 : arithmetic == Arithmetic::HalfWeights || arithmetic == Arithmetic::BFloat16 ? 2 : 4;
}

double Scheme::speed() const {
  if (arithmetic == Arithmetic::Int8 || arithmetic == Arithmetic::Int8Signed) return 4;
  return arithmetic == Arithmetic::BFloat16 || arithmetic == Arithmetic::Int8InPairs ? 2 : 1;
}

std::string_view Scheme::name() const {
  if (isPlain()) return {};
  if (input.isPlain()) return depthsPerWord() == 2 ? "product of bfloat16 weights" : "product of int8 weights";
  return depthsPerWord() == 2 ? "bfloat16 product" : "int8 product";
}

Scheme schemeOf(const native::MatMul& op, const Signature& signature) {
  const bool isOneMatrix = !op.left && !op.isPacked &&
                           signature.operands[weightsOperand].shape.elementCount() ==
                               (signature.operands[0].shape.back() * signature.result.shape.back()).value();
  return isOneMatrix ? chooseScheme(op.narrowing, signature, signature.result.shape.back()) : Scheme();
}

Scheme schemeOf(const native::Conv& op, const Signature& signature) {
  const bool isGrouped = signature.operands[weightsOperand].shape[-2] != signature.operands[0].shape.back();
  return isGrouped ? Scheme() : chooseScheme(op.narrowing, signature, signature.result.shape.back());
}

Scheme schemeOf(const native::ConvTranspose& op, const Signature& signature) {
  return chooseScheme(op.narrowing, signature, signature.result.shape.back());
}

}  // namespace lamina::detail::cpu
