// A tensor in print.
#include <lamina/core/tensor.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"

#include <ostream>

namespace lamina {

using namespace detail;

namespace {

std::string elementText(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::String) return quote(tensor.values<std::string>()[index]);
  return visitNumeric(tensor.dtype(), [&]<class T>(T) { return fmt::to_string(tensor.values<T>()[index]); });
}

/// The block that starts with element `first`, and has the axes from `axis` on.
std::string blockText(const Tensor& tensor, int axis, std::int64_t first) {
  constexpr std::int64_t mostInFull = 100;
  constexpr std::int64_t keptAtEachEnd = 3;
  if (axis == tensor.rank()) return elementText(tensor, first);
  const std::int64_t size = tensor.shape()[axis].value();
  const std::int64_t stride = tensor.shape().slice(axis + 1).elementCount();
  const bool skips = tensor.shape().elementCount() > mostInFull && size > 2 * keptAtEachEnd;
  std::vector<std::string> items;
  for (std::int64_t index = 0; index < size; ++index) {
    if (skips && index == keptAtEachEnd) {
      items.emplace_back("...");
      index = size - keptAtEachEnd;
    }
    items.push_back(blockText(tensor, axis + 1, first + index * stride));
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

std::string Tensor::toString() const {
  const bool hasElements = hasValues() && shape().elementCount() > 0;
  return fmt::format("{} {}{}", lamina::toString(dtype()), shape(), hasElements ? ' ' + blockText(*this, 0, 0) : "");
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) { return stream << tensor.toString(); }

}  // namespace lamina
