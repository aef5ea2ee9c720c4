#include "core/sparse_rows.hpp"

#include "autodiff/rules.hpp"
#include "core/tensor_access.hpp"

namespace lamina::detail {
namespace {

/// Adds up the rows that have the same index.
SparseRows merged(const Tensor& indices, const Tensor& rows) {
  using namespace ops;
  const std::int64_t count = indices.shape().elementCount();
  const Tensor keys = sort(indices * count + arange(count));  // each brings along where it came from
  const Tensor sorted = floorDivide(keys, count);
  const Tensor isLast =
      notEqual(sorted, concatenate({slice(sorted, {{.start = 1}}), Tensor::of<std::int64_t>({1}, {-1})}));
  const Tensor runs = cumsum(isLast) - isLast;  // of equal indices, numbered from 0
  const Tensor totals = take(scatterAdd(take(rows, mod(keys, count)), runs, count), runs);
  Shape aligned{count};
  while (aligned.rank() < rows.rank()) aligned.append(1);
  return {sorted, where(reshape(isLast, aligned), totals, 0.0F)};
}

}  // namespace

std::optional<SparseRows> sparseRowsOf(const Tensor& gradient) {
  const std::shared_ptr<Graph>& graph = TensorAccess::graph(gradient);
  if (!graph) return std::nullopt;
  Tensors indices;
  Tensors rows;
  std::int64_t count = 0;
  for (std::vector terms{TensorAccess::node(gradient)}; !terms.empty();) {
    const Node& term = (*graph)[terms.back()];
    terms.pop_back();
    if (term.type != gradient.type()) return std::nullopt;
    if (const auto* sum = term.as<op::Binary>(); sum != nullptr && sum->kind == op::Binary::Kind::Add) {
      terms.insert(terms.end(), term.operands.begin(), term.operands.end());
      continue;
    }
    const auto* scatter = term.as<op::ScatterAdd>();
    if (scatter == nullptr || scatter->axis != 0) return std::nullopt;
    const Dim taken = (*graph)[term.operands[1]].type.shape.product();
    count += taken.value();
    if (taken == 0 || count >= gradient.shape()[0].value()) return std::nullopt;
    indices.push_back(ops::reshape(TensorAccess::traced(graph, term.operands[1]), {taken}));
    rows.push_back(ops::reshape(TensorAccess::traced(graph, term.operands[0]), gradient.shape().with(0, taken)));
  }
  return merged(ops::mod(ops::concatenate(indices), gradient.shape()[0].value()), ops::concatenate(rows));
}

Tensor withRows(const Tensor& table, const SparseRows& rows) {
  return apply(op::Put{}, {table, rows.indices, rows.rows}, table.type());
}

}  // namespace lamina::detail
