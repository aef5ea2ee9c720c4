#pragma once

#include "core/random.hpp"
#include "core/visibility.hpp"

namespace lamina::detail {

struct Attending {
  Visibility visibility{};
  Tensors masks{};    ///< Each broadcasts to (batch, heads, queries, keys), and is false where a key is hidden
  float dropout = 0;  ///< Of the shares
  Draws draws{};      ///< For that
};

/// For each query, the sum of the values, each times its share: the softmax of the query's products with the keys. All
/// are (batch, steps, heads, features), and a head of keys and values may serve several adjacent heads of queries. As
/// one op, it can run in memory that is linear in the steps.
Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values, const Attending& options);

/// Where the steps of the `queries` and the `keys`, along their axis 1, are near enough to each other. Nothing if that
/// is everywhere.
std::optional<Tensor> visiblePairs(const Visibility& visibility, const Tensor& queries, const Tensor& keys);

}  // namespace lamina::detail
