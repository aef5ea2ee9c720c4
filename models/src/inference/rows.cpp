#include "models/rows.hpp"

#include "core/memory.hpp"
#include "core/staging.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

class RowsInMemory final : public Rows {
 public:
  explicit RowsInMemory(Tensor all) : Rows(all.type()), all_(std::move(all)) {}

  Tensor read(std::int64_t first, std::int64_t count) override { return TensorAccess::rows(all_, first, count); }
  Tensor readAll() override { return all_; }

 private:
  Tensor all_;
};

}  // namespace

Tensor Rows::pick(std::span<const std::int64_t> rows) {
  TensorAssembly picked(std::ssize(rows));
  while (!rows.empty()) {
    std::size_t adjacent = 1;
    while (adjacent < rows.size() && rows[adjacent] == rows[adjacent - 1] + 1) ++adjacent;
    picked.append(read(rows[0], static_cast<std::int64_t>(adjacent)));
    rows = rows.subspan(adjacent);
  }
  return picked.finish();
}

Tensor Rows::readAll() {
  constexpr std::int64_t chunkBytes = 1 << 22;
  const std::int64_t bytes = byteCount(type());
  checkMemoryBudget(bytes, "an array");
  if (bytes <= chunkBytes) return TensorAccess::owned(read(0, count()));
  const std::int64_t step = std::max<std::int64_t>(1, chunkBytes / (bytes / count()));
  TensorAssembly all(count());
  for (std::int64_t first = 0; first < count(); first += step) all.append(read(first, std::min(step, count() - first)));
  return all.finish();
}

RowsPtr rowsOf(Tensor tensor) { return std::make_shared<RowsInMemory>(std::move(tensor)); }

RowsList rowsOf(const Tensors& tensors) {
  RowsList arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(rowsOf(tensor));
  return arrays;
}

Tensors readAll(const RowsList& arrays) {
  Tensors tensors;
  for (const RowsPtr& array : arrays) tensors.push_back(array->readAll());
  return tensors;
}

Tensors readBatch(const RowsList& arrays, std::int64_t first, std::int64_t count) {
  Tensors batch;
  for (const RowsPtr& array : arrays)
    batch.push_back(array->count() == 0 ? array->readAll() : array->read(first, count));
  return batch;
}

Tensors abstractOf(const RowsList& arrays) {
  Tensors tensors;
  for (const RowsPtr& array : arrays) tensors.push_back(TensorAccess::abstract(array->type()));
  return tensors;
}

}  // namespace lamina::detail
