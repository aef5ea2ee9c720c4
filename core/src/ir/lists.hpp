// The operands and results of an op such as a loop are several lists, end to end.
#pragma once

#include <vector>

namespace lamina::detail {

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The first `count` items, and the others.
template <class T>
std::pair<std::vector<T>, std::vector<T>> splitAt(const std::vector<T>& all, std::size_t count) {
  const auto middle = all.begin() + static_cast<std::ptrdiff_t>(count);
  return {{all.begin(), middle}, {middle, all.end()}};
}

}  // namespace lamina::detail
