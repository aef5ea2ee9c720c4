// Where the spatial and channel axes are, in either data format.
#pragma once

#include <lamina/core/ops/layout.hpp>
#include <lamina/core/spatial.hpp>

namespace lamina::detail {

inline int channelAxis(DataFormat format) { return format == DataFormat::ChannelsFirst ? 1 : -1; }
inline int firstSpatialAxis(DataFormat format) { return format == DataFormat::ChannelsFirst ? 2 : 1; }

inline Shape spatialSizes(const Shape& shape, DataFormat format) {
  return format == DataFormat::ChannelsFirst ? shape.slice(2) : shape.slice(1, -1);
}

inline Tensor toChannelsLast(const Tensor& x, DataFormat from) { return ops::moveAxis(x, channelAxis(from), -1); }
inline Tensor fromChannelsLast(const Tensor& x, DataFormat to) { return ops::moveAxis(x, -1, channelAxis(to)); }

/// The number of spatial axes. Throws ShapeError unless there are one to three.
int spatialRank(const Shape& shape);

/// What `Padding::TheanoSame` puts before a window.
inline std::int64_t theanoConvolutionMargin(std::int64_t extent) { return extent / 2; }
inline std::int64_t theanoPoolMargin(std::int64_t size) { return size > 2 && size % 2 == 1 ? size - 2 : size - 1; }

/// The number of places at which a window of `extent` elements fits along a spatial `axis` of `size` elements.
/// Throws ShapeError if there is none.
Dim windowCount(Dim size, Dim extent, int stride, int axis);

}  // namespace lamina::detail
