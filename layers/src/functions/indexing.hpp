// Python's `x[key]`.
#pragma once

#include "layers/argument.hpp"

namespace lamina::detail::kinds {

struct Index {
  struct NewAxis {};
  /// A slice whose bounds may be None in the sense of a Dim.
  struct Span {
    std::optional<Dim> start;
    std::optional<Dim> stop;
    Dim step;
  };
  using Part = std::variant<NewAxis, Argument::Ellipsis, std::int64_t, Span, Tensor>;

  std::vector<Part> parts;
};

/// A tensor of indices must be the only part.
Tensor getItem(const Tensor& x, const Index& key);

}  // namespace lamina::detail::kinds
