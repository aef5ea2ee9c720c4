// Each weight's gradient is a sum over the output's pixels. As a product, its rows are the weights of one filter, and
// its depth is the pixels, so the input is read in place and the cotangent is packed a block at a time.
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/product/geometry.hpp"
#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

class KernelGradientKernel {
 public:
  KernelGradientKernel(const op::KernelGradient& op, const Signature& signature)
      : input_(signature.operands[0].shape, op.window),
        pixels_(windowGrid(op.window, input_, signature.operands[1].shape)),
        size_(signature.result.shape.elementCount()),
        filters_(signature.result.shape.back().value()),
        shares_(std::clamp<std::int64_t>(std::min(pixels_.size() / fewestPixels, mostSpareFloats / size_), 1, 64)) {
    const std::int64_t groupChannels = op.groupChannels;
    const std::int64_t groups = signature.operands[0].shape.back().value() / groupChannels;
    isDepthwise_ = groups > 1 && groupChannels == 1 && groups == filters_;
    for (const std::int64_t tap : tapOffsets(op.window, input_)) {
      for (std::int64_t channel = 0; channel < groupChannels; ++channel) {
        rowOutputs_.push_back(std::ssize(rowInputs_) * filters_);
        rowInputs_.push_back(tap + channel);
      }
    }
    const std::int64_t width = isDepthwise_ ? filters_ : filters_ / groups;
    for (std::int64_t group = 0; group * width < filters_; ++group)
      addBlocks(group * groupChannels, group * width, width);
  }

  std::int64_t scratchBytes() const {
    return input_.scratchBytes() + (shares_ > 1 ? shares_ * size_ * std::int64_t{sizeof(float)} : 0);
  }

  void operator()(const Launch& launch) const {
    const float* const input = input_.read(launch);
    float* const sums =
        shares_ == 1 ? launch.result() : static_cast<float*>(launch.scratch) + input_.scratchBytes() / sizeof(float);
    const std::int64_t blocks = std::ssize(blocks_);
    launch.pool->forEach(
        shares_ * blocks, pixels_.size() / shares_ * (size_ / blocks / 16 + 1), [&](std::int64_t task) {
          sumUp(blocks_[task % blocks], task / blocks, input, launch.operand(1), sums + task / blocks * size_);
        });
    if (shares_ == 1) return;
    launch.pool->forRanges(size_, shares_ / 16 + 1, [&](std::int64_t first, std::int64_t last) {
      across_(op::Binary::Kind::Add, sums + first, shares_, size_, last - first, launch.result() + first);
    });
  }

 private:
  // A small kernel has too few blocks for the threads, so shares of the pixels are summed apart. Their number does not
  // depend on that of the threads, and so neither does the rounding.
  static constexpr std::int64_t fewestPixels = 768;
  static constexpr std::int64_t mostSpareFloats = 1 << 20;
  static constexpr std::int64_t mostColumns = 64;  // a whole number of panels on every target

  /// Some weights of some filters, whose sums stay in cache.
  struct Block {
    std::int64_t firstChannel;
    std::int64_t firstRow;
    std::int64_t rows;
    std::int64_t firstFilter;
    std::int64_t filters;
  };

  void addBlocks(std::int64_t firstChannel, std::int64_t firstFilter, std::int64_t filters) {
    constexpr std::int64_t mostRows = 288;
    const std::int64_t rows = std::ssize(rowInputs_);
    for (std::int64_t row = 0; row < rows; row += mostRows) {
      for (std::int64_t filter = 0; filter < filters; filter += mostColumns) {
        blocks_.push_back({isDepthwise_ ? filter : firstChannel, row, std::min(mostRows, rows - row),
                           firstFilter + filter, std::min(mostColumns, filters - filter)});
      }
    }
  }

  void sumUp(const Block& block, std::int64_t share, const float* input, const float* cotangent, float* sums) const {
    input += block.firstChannel;
    cotangent += block.firstFilter;
    sums += block.firstFilter;
    const std::span rowInputs = std::span(rowInputs_).subspan(block.firstRow, block.rows);
    const std::span rowOutputs = std::span(rowOutputs_).subspan(block.firstRow, block.rows);
    for (const std::int64_t row : rowOutputs) std::fill_n(sums + row, block.filters, 0.0F);

    const std::int64_t end = (share + 1) * pixels_.size() / shares_;
    for (std::int64_t first = share * pixels_.size() / shares_; first < end; first += PixelGrid::blockSize) {
      const int count = static_cast<int>(std::min<std::int64_t>(PixelGrid::blockSize, end - first));
      PixelGrid::Offsets at;
      pixels_.locate(first, count, at);
      if (isDepthwise_) {
        correlate_({input, at.input.data(), at.output.data(), count, rowInputs, block.filters}, cotangent,
                   sums + rowOutputs[0], filters_);
        continue;
      }
      alignas(bufferAlignment) std::array<float, PixelGrid::blockSize * mostColumns> panels;
      products_.pack({cotangent + first * filters_, count, filters_, block.filters, 1, nullptr, panels.data(),
                      std::int64_t{count} * products_.panelWidth});
      products_.multiply({{input, rowInputs.data(), rowOutputs.data(), static_cast<int>(block.rows),
                           std::span(at.input).first(count), block.filters},
                          1,
                          panels.data(),
                          {.output = sums, .residual = sums}});
    }
  }

  simd::Products products_ = simd::products();
  decltype(simd::Windows::correlate) correlate_ = simd::windows().correlate;
  decltype(simd::Reductions::across) across_ = simd::reductions().across;
  StagedInput input_;
  PixelGrid pixels_;
  std::int64_t size_;
  std::int64_t filters_;
  std::int64_t shares_;
  bool isDepthwise_ = false;
  // For each weight of a filter: where in a window its input is, and where its gradient goes.
  std::vector<std::int64_t> rowInputs_;
  std::vector<std::int64_t> rowOutputs_;
  std::vector<Block> blocks_;
};

}  // namespace

Kernel prepare(const op::KernelGradient& op, const Signature& signature) {
  KernelGradientKernel kernel(op, signature);
  const std::int64_t scratchBytes = kernel.scratchBytes();
  return {std::move(kernel), scratchBytes};
}

}  // namespace lamina::detail::cpu
