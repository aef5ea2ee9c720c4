// Each weight's gradient is a sum over the output's pixels. As a product, its rows are the weights of one filter, and
// its depth is the pixels, so the input is read in place and the cotangent is packed a block at a time.
#include "backends/cpu/product/thin.hpp"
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
    groupSize_ = std::clamp<std::int64_t>(
        std::min(cachedSums * std::ssize(blocks_) / size_, shares_ * std::ssize(blocks_) / 8), 1, 64);
  }

  std::int64_t scratchBytes() const {
    return input_.scratchBytes() + (shares_ > 1 ? shares_ * size_ * std::int64_t{sizeof(float)} : 0);
  }

  void operator()(const Launch& launch) const {
    const float* const input = input_.read(launch);
    float* const sums =
        shares_ == 1 ? launch.result() : static_cast<float*>(launch.scratch) + input_.scratchBytes() / sizeof(float);
    const std::int64_t blocks = std::ssize(blocks_);
    const std::int64_t groups = divideRoundingUp(blocks, groupSize_);
    launch.pool->forEach(shares_ * groups, pixels_.size() / shares_ * (size_ / groups / 16 + 1),
                         [&](std::int64_t task) {
                           const std::int64_t first = task % groups * groupSize_;
                           sumUp(std::span(blocks_).subspan(first, std::min(groupSize_, blocks - first)), task / groups,
                                 input, launch.operand(1), sums + task / groups * size_);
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
  static constexpr std::int64_t cachedSums = 1 << 16;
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

  void sumUp(std::span<const Block> blocks, std::int64_t share, const float* input, const float* cotangent,
             float* sums) const {
    for (const Block& block : blocks) {
      for (const std::int64_t row : std::span(rowOutputs_).subspan(block.firstRow, block.rows)) {
        std::fill_n(sums + block.firstFilter + row, block.filters, 0.0F);
      }
    }
    const std::int64_t end = (share + 1) * pixels_.size() / shares_;
    for (std::int64_t first = share * pixels_.size() / shares_; first < end; first += PixelGrid::blockSize) {
      const int count = static_cast<int>(std::min<std::int64_t>(PixelGrid::blockSize, end - first));
      PixelGrid::Offsets at;
      pixels_.locate(first, count, at);
      // The products each fetch a part of the next pixels' inputs and cotangents.
      const std::int64_t parts = std::ssize(blocks);
      const std::int64_t inputPart = count > 1 ? (at.input[1] - at.input[0]) * count / parts : 0;
      const std::int64_t cotangentPart = filters_ * count / parts;
      for (std::int64_t part = 0; part < parts; ++part) {
        const std::array<simd::Upcoming, 2> upcoming{
            {{input, at.input[count - 1] + rowInputs_.back() + part * inputPart, inputPart},
             {cotangent, (first + count) * filters_ + part * cotangentPart, cotangentPart}}};
        add(blocks[part], at, count, input, cotangent, sums, upcoming);
      }
    }
  }

  void add(const Block& block, const PixelGrid::Offsets& at, int count, const float* input, const float* cotangent,
           float* sums, const std::array<simd::Upcoming, 2>& upcoming) const {
    input += block.firstChannel;
    cotangent += block.firstFilter;
    sums += block.firstFilter;
    if (isDepthwise_) {
      return correlate_({input, at.input.data(), at.output.data(), count,
                         std::span(rowInputs_).subspan(block.firstRow, block.rows), block.filters},
                        cotangent, sums + rowOutputs_[block.firstRow], filters_);
    }
    alignas(bufferAlignment) std::array<float, PixelGrid::blockSize * mostColumns> panels;
    products_.pack({cotangent + at.output[0], count, filters_, block.filters, 1, nullptr, panels.data(),
                    std::int64_t{count} * products_.panelWidth});
    // In two halves, each of whole tiles.
    const std::int64_t half = std::min(divideRoundingUp(block.rows, 12) * 6, block.rows);
    for (const bool isSecond : {false, true}) {
      const std::int64_t row = block.firstRow + (isSecond ? half : 0);
      const auto rows = static_cast<int>(isSecond ? block.rows - half : half);
      if (rows == 0) return;
      products_.multiply({.pixels = {input, &rowInputs_[row], &rowOutputs_[row], rows, std::span(at.input).first(count),
                                     block.filters},
                          .segmentLength = 1,
                          .panels = panels.data(),
                          .destination = {.output = sums, .residual = sums},
                          .upcoming = upcoming[isSecond ? 1 : 0]});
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
  std::int64_t groupSize_ = 1;  // how many blocks take turns on the same pixels, while those are in cache
};

}  // namespace

Kernel prepare(const op::KernelGradient& op, const Signature& signature) {
  if (std::optional<Kernel> thin = fewFiltersKernel(op, signature)) return std::move(*thin);
  KernelGradientKernel kernel(op, signature);
  const std::int64_t scratchBytes = kernel.scratchBytes();
  return {std::move(kernel), scratchBytes};
}

}  // namespace lamina::detail::cpu
