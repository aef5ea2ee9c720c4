#include "backends/cpu/product/channelwise.hpp"
#include "backends/cpu/product/product.hpp"
#include "backends/cpu/product/winograd.hpp"

namespace lamina::detail::cpu {

Kernel prepare(const native::Conv& op, const Signature& signature) {
  const Shape& kernel = signature.operands[1].shape;
  const std::int64_t channels = signature.operands[0].shape.back().value();
  const std::int64_t filters = kernel.back().value();
  const std::int64_t groupChannels = kernel[-2].value();
  const std::int64_t groups = channels / groupChannels;
  if (isDepthwise(signature)) return depthwiseKernel(op, signature);
  if (const std::optional<int> tile = chooseWinogradTile(op, signature)) return winogradKernel(op, signature, *tile);

  StagedInput input(signature.operands[0].shape, op.window, schemeOf(op, signature), signature.encodingOf(0));
  // Where the taps of a kernel row are adjacent in the input, they make one long segment.
  op::Window segmentStarts = op.window;
  std::int64_t segmentLength = groupChannels;
  if (groups == 1 && op.window.back().dilation == 1) segmentLength *= std::exchange(segmentStarts.back().size, 1);
  const std::vector<std::int64_t> segments = tapOffsets(segmentStarts, input);
  std::vector<std::int64_t> weightSegments(segments.size());
  for (std::int64_t index = 0; index < std::ssize(segments); ++index) {
    weightSegments[index] = index * segmentLength * filters;
  }

  const PixelGrid pixels = windowGrid(op.window, input, signature.result.shape);
  std::vector<Product> products;
  for (std::int64_t group = 0; group < groups; ++group) {
    const std::int64_t firstFilter = group * (filters / groups);
    products.push_back({.pixels = pixels,
                        .segments = outerSum({group * groupChannels}, segments),
                        .outputStart = firstFilter,
                        .weights = {.segments = outerSum({firstFilter}, weightSegments),
                                    .segmentLength = segmentLength,
                                    .rowStep = filters,
                                    .columns = filters / groups,
                                    .firstChannel = firstFilter}});
  }
  return productKernel(std::move(input), std::move(products), op.epilogue, signature);
}

}  // namespace lamina::detail::cpu
