#include "core/text.hpp"

#include "core/fail.hpp"
#include "ops/rules.hpp"

namespace lamina::detail {
namespace {

using Kind = op::Text::Kind;

Tensor asTokens(const Tensor& x) { return x.dtype() == DType::String ? x : ops::cast(x, DType::Int64); }

Tensor tokenize(op::Text op, const Tensor& rows, Dim columns, DType dtype) {
  if (rows.dtype() != DType::String) fail<ValueError>("expected strings, but got {}", toString(rows.dtype()));
  return apply(std::move(op), {rows}, {rows.shape().with(1, columns), dtype});
}

}  // namespace

Tensor lookUp(const Tensor& tokens, TokenTablePtr table) {
  return apply(op::Text{Kind::LookUp, std::move(table)}, {asTokens(tokens)}, {tokens.shape(), DType::Int64});
}

Tensor spell(const Tensor& ids, TokenTablePtr table) {
  return apply(op::Text{Kind::Spell, std::move(table)}, {ops::cast(ids, DType::Int64)}, {ids.shape(), DType::String});
}

Tensor tokenIds(const Tensor& rows, const Tokenizer& tokenizer, TokenTablePtr table, Dim length, std::int64_t filler) {
  return tokenize({Kind::TokenIds, std::move(table), tokenizer, filler}, rows, length, DType::Int64);
}

Tensor tokenCounts(const Tensor& rows, const Tokenizer& tokenizer, TokenTablePtr table, Dim depth) {
  return tokenize({Kind::TokenCounts, std::move(table), tokenizer}, rows, depth, DType::Float32);
}

Tensor encodeRows(const Tensor& rows, std::shared_ptr<const TextEncoder> encoder, Dim count) {
  op::Text op{Kind::EncodeRows};
  op.encoder = std::move(encoder);
  return tokenize(std::move(op), rows, count, DType::Int32);
}

Tensor hashBuckets(const Tensor& tokens, std::int64_t buckets, const Salt& salt) {
  return apply(op::Hash{buckets, salt}, {asTokens(tokens)}, {tokens.shape(), DType::Int64});
}

Tensor hashCrossing(const Tensors& features, std::int64_t buckets) {
  Tensors operands;
  for (const Tensor& feature : features) {
    if (!feature.shape().isCompatibleWith(features[0].shape())) {
      fail<ShapeError>("cannot cross features of the shapes {} and {}", features[0].shape(), feature.shape());
    }
    operands.push_back(asTokens(feature));
  }
  return apply(op::Hash{.buckets = buckets, .crosses = true}, operands, {features.at(0).shape(), DType::Int64});
}

}  // namespace lamina::detail
