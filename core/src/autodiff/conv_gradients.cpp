#include <lamina/core/ops/conv_gradients.hpp>

#include "autodiff/rules.hpp"
#include "core/fail.hpp"
#include "core/spatial_axes.hpp"
#include "core/tensor_access.hpp"
#include "ops/rules.hpp"

namespace lamina::ops {

using namespace detail;

namespace {

/// The entries for the height and the width, of a list with `perAxis` for each of four axes.
std::vector<int> spatialEntries(const std::vector<int>& list, int perAxis, int neutral, DataFormat format,
                                std::string_view name) {
  const std::ptrdiff_t width = perAxis;
  if (std::ssize(list) != 4 * width) fail<ValueError>("{} needs {} entries, but got {}", name, 4 * width, list);
  const std::ptrdiff_t first = firstSpatialAxis(format) * width;
  const std::ptrdiff_t last = first + 2 * width;
  for (std::ptrdiff_t index = 0; index < std::ssize(list); ++index) {
    if (index >= first && index < last ? list[index] < neutral : list[index] != neutral) {
      fail<ValueError>("{0} must be {1} for the batch and the channels, and at least {1} elsewhere, but got {2}", name,
                       neutral, list);
    }
  }
  return {list.begin() + first, list.begin() + last};
}

struct Geometry {
  Shape input;  ///< With channels last
  op::Window window;
};

/// Checks the forward convolution, and that it gives the gradient's shape.
Geometry geometryOf(const Shape& input, const Shape& filter, const Shape& gradient,
                    const Conv2dBackpropInputOptions& options) {
  if (input.rank() != 4) fail<ShapeError>("expected an input of rank 4, but got the shape {}", input);
  const DataFormat format = options.dataFormat;
  const std::vector<int> strides = spatialEntries(options.strides, 1, 1, format, "strides");
  const std::vector<int> dilations = spatialEntries(options.dilations, 1, 1, format, "dilations");
  std::vector<Margin> margins(2);
  if (options.padding == Padding::Explicit) {
    const std::vector<int> amounts = spatialEntries(options.explicitPaddings, 2, 0, format, "explicitPaddings");
    margins = {{amounts[0], amounts[1]}, {amounts[2], amounts[3]}};
  } else if (!options.explicitPaddings.empty()) {
    throw ValueError("explicitPaddings must be empty unless the padding is explicit");
  } else if (options.padding != Padding::Valid && options.padding != Padding::Same) {
    fail<ValueError>("padding must be valid, same or explicit, but got {}", toString(options.padding));
  }

  const Tensor x = TensorAccess::abstract({input});
  const Shape output =
      conv(x, TensorAccess::abstract({filter}), {strides, options.padding, format, dilations, margins}).shape();
  if (!output.isCompatibleWith(gradient)) {
    fail<ShapeError>("the input {} and the filter {} give {}, but the gradient has the shape {}", input, filter, output,
                     gradient);
  }
  Geometry geometry{toChannelsLast(x, format).shape(), {}};
  const std::vector<int> sizes{static_cast<int>(filter[0].value()), static_cast<int>(filter[1].value())};
  geometry.window = makeWindow(geometry.input, sizes, strides, dilations, options.padding);
  for (std::size_t axis = 0; options.padding == Padding::Explicit && axis < 2; ++axis) {
    geometry.window[axis].padding = margins[axis];
  }
  return geometry;
}

}  // namespace

Tensor conv2dBackpropInput(const Shape& inputShape, const Tensor& filter, const Tensor& outputGradient,
                           const Conv2dBackpropInputOptions& options) {
  const Geometry geometry = geometryOf(inputShape, filter.shape(), outputGradient.shape(), options);
  if (!outputGradient.shape().isKnown()) return TensorAccess::abstract({inputShape});
  if (!inputShape.isKnown()) fail<ShapeError>("the input's shape must be known, but got {}", inputShape);
  const Tensor cotangent = toChannelsLast(toFloat(outputGradient), options.dataFormat);
  return fromChannelsLast(
      convInputGradient(geometry.input, toFloat(filter), cotangent, geometry.window, options.useCudnnOnGpu),
      options.dataFormat);
}

Tensor conv2dBackpropFilter(const Tensor& input, const Shape& filterShape, const Tensor& outputGradient,
                            const Conv2dBackpropFilterOptions& options) {
  const Geometry geometry = geometryOf(input.shape(), filterShape, outputGradient.shape(), options);
  if (!input.shape().isKnown() || !outputGradient.shape().isKnown()) return TensorAccess::abstract({filterShape});
  return convKernelGradient(toChannelsLast(toFloat(input), options.dataFormat), filterShape,
                            toChannelsLast(toFloat(outputGradient), options.dataFormat), geometry.window,
                            options.useCudnnOnGpu);
}

}  // namespace lamina::ops
