#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What fills the new elements. The examples pad 1 2 3 with two in front.
enum class PadMode : std::uint8_t {
  Constant,     ///< v v 1 2 3, where v is `PadOptions::value`
  Circular,     ///< 2 3 1 2 3
  Reflection,   ///< 3 2 1 2 3
  Replication,  ///< 1 1 1 2 3
  Zero          ///< 0 0 1 2 3
};

struct PadOptions {
  PadMode mode = PadMode::Constant;
  float value = 0;  ///< For PadMode::Constant only
};

namespace ops {

/// Adds `head[i]` elements before and `tail[i]` after each axis. Each list aligns with the last axes of x, and the two
/// may differ in length. Amounts beyond an axis' size keep wrapping or reflecting, as in `numpy.pad`.
Tensor pad(const Tensor& x, const std::vector<int>& head, const std::vector<int>& tail, const PadOptions& options = {});

/// Pads the spatial axes of a batch of sequences, images or volumes with zeros.
Tensor spatialPadding(const Tensor& x, const Margins& padding, DataFormat dataFormat = DataFormat::ChannelsLast);

/// `spatialPadding` for a tensor of rank 5.
Tensor spatial3dPadding(const Tensor& x, const Margins& padding = 1, DataFormat dataFormat = DataFormat::ChannelsLast);

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
