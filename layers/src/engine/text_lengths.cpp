#include "layers/text_lengths.hpp"

#include <lamina/core/error.hpp>

namespace lamina::detail {

Dim TextLengths::settle(Dim measured) {
  if (!isTraced_) return settled_.emplace_back(measured);
  const Dim expected = settled_.size() < expected_.size() ? expected_[settled_.size()] : None;
  if (!expected.isKnown()) {
    throw ValueError("here it needs an output_sequence_length, since sizes are fixed before the text is seen");
  }
  return settled_.emplace_back(expected);
}

Dim TextLengths::settleUpTo(Dim measured, Dim most) {
  const bool isExpected = settled_.size() < expected_.size() && expected_[settled_.size()].isKnown();
  return isTraced_ && !isExpected ? settled_.emplace_back(most) : settle(measured);
}

}  // namespace lamina::detail
