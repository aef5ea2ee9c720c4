#pragma once

#include <lamina/core/shape.hpp>

#include <vector>

namespace lamina::detail {

/// For the layers whose output is as long as their longest text, in the order of their calls. A trace has no strings
/// to measure, so it takes the lengths that an evaluation of shapes found.
class TextLengths {
 public:
  explicit TextLengths(bool isTraced) : isTraced_(isTraced) {}

  void expect(std::vector<Dim> lengths) { expected_ = std::move(lengths); }
  /// The length for the next such layer, which has `measured` it if it has the strings.
  Dim settle(Dim measured);
  /// The same for one that may also give its `most` steps, as it does where no text was measured.
  Dim settleUpTo(Dim measured, Dim most);
  const std::vector<Dim>& settled() const { return settled_; }

 private:
  bool isTraced_;
  std::vector<Dim> expected_;
  std::vector<Dim> settled_;
};

}  // namespace lamina::detail
