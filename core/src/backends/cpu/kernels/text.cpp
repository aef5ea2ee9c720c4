// These run on one thread, since an unknown token can be an error.
#include "backends/cpu/kernel.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

/// Calls `take(launch, row, texts)` for each row.
template <class Take>
Kernel eachRowOfTexts(const Signature& signature, Take take) {
  const Shape& shape = signature.operands[0].shape;
  return {[take, rows = shape[0].value(), width = shape[1].value()](const Launch& launch) {
    std::vector<std::string_view> texts(width);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < width; ++column) {
        texts[column] = *launch.operand<StringCell>(0)[row * width + column];
      }
      take(launch, row, texts);
    }
  }};
}

using RowTexts = std::span<const std::string_view>;

/// The same with the ids of each row's tokens.
template <class Take>
Kernel eachRow(const op::Text& op, const Signature& signature, Take take) {
  return eachRowOfTexts(signature, [op, take](const Launch& launch, std::int64_t row, RowTexts texts) {
    std::vector<std::int64_t> ids;
    for (const std::string& token : op.tokenizer(texts)) ids.push_back(op.table->idOf(token));
    take(launch, row, ids);
  });
}

template <class From, class To, class Function>
Kernel eachElement(const Signature& signature, Function function) {
  return {[function, count = signature.result.shape.elementCount()](const Launch& launch) {
    std::transform(launch.operand<From>(0), launch.operand<From>(0) + count, launch.result<To>(), function);
  }};
}

/// TensorFlow's way of making one fingerprint of two.
std::uint64_t combineHashes(std::uint64_t first, std::uint64_t second) {
  constexpr std::uint64_t multiplier = 0xC6A4A7935BD1E995U;
  const auto mix = [](std::uint64_t bits) { return bits ^ (bits >> 47U); };
  return mix(mix((first ^ multiplier ^ mix(second * multiplier) * multiplier) * multiplier) * multiplier);
}

Kernel crossingKernel(std::uint64_t buckets, const Signature& signature) {
  return {
      [buckets, features = signature.operands, count = signature.result.shape.elementCount()](const Launch& launch) {
        constexpr std::uint64_t tensorFlowKey = 0xDECAFCAFFE;
        for (std::int64_t index = 0; index < count; ++index) {
          std::uint64_t hash = tensorFlowKey;
          for (std::size_t feature = 0; feature < features.size(); ++feature) {
            hash = combineHashes(hash, features[feature].dtype == DType::String
                                           ? hashOf(*launch.operand<StringCell>(feature)[index], {})
                                           : launch.operand<std::int64_t>(feature)[index]);
          }
          launch.result<std::int64_t>()[index] = static_cast<std::int64_t>(hash % buckets);
        }
      }};
}

}  // namespace

Kernel prepare(const op::Text& op, const Signature& signature) {
  using Ids = const std::vector<std::int64_t>&;
  const TokenTablePtr& table = op.table;
  const std::int64_t columns = signature.result.shape.slice(1).elementCount();
  switch (op.kind) {
    case op::Text::Kind::Spell:
      return eachElement<std::int64_t, StringCell>(signature, [table](std::int64_t id) { return &table->tokenOf(id); });
    case op::Text::Kind::TokenIds:
      return eachRow(op, signature, [columns, filler = op.filler](const Launch& launch, std::int64_t row, Ids ids) {
        std::int64_t* const first = launch.result<std::int64_t>() + row * columns;
        std::fill(std::copy_n(ids.begin(), std::min(columns, std::ssize(ids)), first), first + columns, filler);
      });
    case op::Text::Kind::TokenCounts:
      return eachRow(op, signature, [columns](const Launch& launch, std::int64_t row, Ids ids) {
        float* const counts = launch.result() + row * columns;
        std::fill_n(counts, columns, 0.0F);
        for (const std::int64_t id : ids) {
          if (id >= 0 && id < columns) ++counts[id];
        }
      });
    case op::Text::Kind::EncodeRows:
      return eachRowOfTexts(signature,
                            [columns, encoder = op.encoder](const Launch& launch, std::int64_t row, RowTexts texts) {
                              encoder->encode(texts, std::span(launch.result<std::int32_t>() + row * columns, columns));
                            });
    case op::Text::Kind::LookUp: break;
  }
  if (signature.operands[0].dtype == DType::String) {
    return eachElement<StringCell, std::int64_t>(signature, [table](StringCell token) { return table->idOf(*token); });
  }
  return eachElement<std::int64_t, std::int64_t>(signature, [table](std::int64_t token) { return table->idOf(token); });
}

Kernel prepare(const op::Hash& op, const Signature& signature) {
  if (op.crosses) return crossingKernel(op.buckets, signature);
  const auto bucketOf = [op](std::string_view token) {
    return static_cast<std::int64_t>(hashOf(token, op.salt) % op.buckets);
  };
  if (signature.operands[0].dtype == DType::String) {
    return eachElement<StringCell, std::int64_t>(signature, [bucketOf](StringCell token) { return bucketOf(*token); });
  }
  return eachElement<std::int64_t, std::int64_t>(
      signature, [bucketOf](std::int64_t token) { return bucketOf(fmt::format_int(token).c_str()); });
}

}  // namespace lamina::detail::cpu
