// For a block of tiles at a time: transform their inputs, do one matrix product for each place in the transformed
// tile, and transform the results back. A 4×4 tile takes 36 multiplications for each pair of channels, and not 144.
#include "backends/cpu/product/winograd.hpp"

#include "backends/cpu/product/epilogue.hpp"
#include "backends/cpu/product/narrow_weights.hpp"
#include "backends/cpu/product/packed_cache.hpp"
#include "backends/cpu/product/packing.hpp"
#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

constexpr int kernelSize = 3;
constexpr std::int64_t cacheLine = bufferAlignment / sizeof(float);

/// The tiles along one axis. With dilation, the outputs fall into interleaved sets, which are tiled apart.
struct TiledAxis {
  TiledAxis(const native::Conv& op, const Signature& signature, int axis, int side)
      : window(op.window[axis]),
        inputSize(signature.operands[0].shape[axis + 1].value()),
        outputSize(signature.result.shape[axis + 1].value()),
        span(std::int64_t{side} * window.dilation),
        tiles(outputSize / span * window.dilation + std::min<std::int64_t>(outputSize % span, window.dilation)) {}

  std::int64_t firstOutput(std::int64_t tile) const { return tile / window.dilation * span + tile % window.dilation; }

  op::WindowAxis window;
  std::int64_t inputSize;
  std::int64_t outputSize;
  std::int64_t span;
  std::int64_t tiles;
};

/// An odd number of cache lines, so that the same element of each matrix does not fall into one set of the cache.
std::int64_t staggered(std::int64_t floats) { return (divideRoundingUp(floats, cacheLine) | 1) * cacheLine; }

/// The larger tiles' transforms would magnify the rounding of bfloat16 too much.
bool isNarrow(const native::Conv& op, const Signature& signature, int tileSize) {
  return tileSize == 2 && schemeOf(op, signature).arithmetic == simd::Arithmetic::BFloat16 &&
         signature.operands[0].shape.back().value() % 2 == 0;
}

class WinogradKernel {
 public:
  WinogradKernel(const native::Conv& op, const Signature& signature, int tileSize)
      : depthsPerWord_(isNarrow(op, signature, tileSize) ? 2 : 1),
        transforms_(simd::winograd(tileSize, depthsPerWord_ == 2)),
        epilogue_(op.epilogue, signature),
        tileSize_(tileSize),
        places_(std::int64_t{tileSize + kernelSize - 1} * (tileSize + kernelSize - 1)),
        vertical_(op, signature, 0, tileSize),
        horizontal_(op, signature, 1, tileSize),
        tiles_(signature.result.shape[0].value() * vertical_.tiles * horizontal_.tiles),
        channels_(signature.operands[0].shape.back().value()),
        filters_(signature.result.shape.back().value()),
        blockTiles_(chooseBlockTiles()),
        inputStep_(staggered(blockTiles_ * channels_ / depthsPerWord_)),
        outputStep_(staggered(blockTiles_ * filters_)),
        weightStep_(staggered(divideRoundingUp(filters_, products_.panelWidth) * products_.panelWidth * channels_ /
                              depthsPerWord_)),
        zeros_(channels_) {
    PixelGrid rows;
    rows.addAxis(blockTiles_, channels_ / depthsPerWord_, filters_);
    rows.locate(0, static_cast<int>(blockTiles_), rowOffsets_);
    if (depthsPerWord_ == 2) products_.multiply = simd::narrowProducts(simd::Arithmetic::BFloat16);
    if (signature.constants[weightsOperand] == nullptr) return;
    weights_ =
        packShared(*signature.constants[weightsOperand], op.epilogue.scale,
                   {-tileSize, products_.panelWidth, channels_, filters_, depthsPerWord_},
                   places_ * weightStep_ * std::int64_t{sizeof(float)},
                   [this](const float* kernel, const float* scale, float* packed) {
                     depthsPerWord_ == 1 ? pack(kernel, scale, packed, weightStep_) : packNarrow(kernel, scale, packed);
                   });
  }

  std::int64_t scratchBytes() const {
    return places_ * (inputStep_ + outputStep_ + (weights_ ? 0 : weightStep_)) * std::int64_t{sizeof(float)};
  }

  void operator()(const Launch& launch) const {
    auto* const inputs = static_cast<float*>(launch.scratch);
    float* const outputs = inputs + places_ * inputStep_;
    float* const ownWeights = outputs + places_ * outputStep_;
    if (!weights_) pack(launch.operand(weightsOperand), nullptr, ownWeights, weightStep_);
    const float* const weights = weights_ ? weights_.get() : ownWeights;
    for (std::int64_t first = 0; first < tiles_; first += blockTiles_) {
      const std::int64_t count = std::min(blockTiles_, tiles_ - first);
      launch.pool->forEach(count, places_ * channels_, [&](std::int64_t row) {
        transforms_.transformInput(launch.operand(0), zeros_.data(), inputPatch(first + row),
                                   inputs + rowOffsets_.input[row], inputStep_ * depthsPerWord_);
      });
      launch.pool->forEach(places_, count * channels_ * filters_ / 16, [&](std::int64_t place) {
        constexpr std::array<std::int64_t, 1> wholeRow{};
        products_.multiply({{inputs + place * inputStep_, rowOffsets_.input.data(), rowOffsets_.output.data(),
                             static_cast<int>(count), wholeRow, filters_},
                            channels_ / depthsPerWord_,
                            weights + place * weightStep_,
                            {outputs + place * outputStep_}});
      });
      launch.pool->forEach(count, places_ * filters_, [&](std::int64_t row) {
        const simd::Patch patch = outputPatch(first + row);
        transforms_.transformOutput(outputs + row * filters_, outputStep_, patch, epilogue_.destination(launch, 0, 0));
        if (epilogue_.activatesLater()) activate(launch.result(), patch);
      });
    }
  }

 private:
  /// Each block reads all the weights, so the more of those there are, the more tiles should share them.
  std::int64_t chooseBlockTiles() const {
    constexpr std::int64_t tileRows = 6;
    const std::int64_t most = channels_ * filters_ <= 16384 ? PixelGrid::blockSize / 2 : PixelGrid::blockSize;
    const std::int64_t evenShare = divideRoundingUp(tiles_, divideRoundingUp(tiles_, most));
    return std::min(tiles_, divideRoundingUp(evenShare, tileRows) * tileRows);
  }

  void pack(const float* kernel, const float* scale, float* packed, std::int64_t matrixStep) const {
    const std::int64_t width = products_.panelWidth;
    for (std::int64_t row = 0; row < channels_; row += bandRows) {
      transforms_.transformKernel({kernel + row * filters_, std::min(bandRows, channels_ - row), filters_, filters_, 1,
                                   scale, packed + row * width, channels_ * width},
                                  channels_ * filters_, matrixStep);
    }
  }

  void packNarrow(const float* kernel, const float* scale, float* packed) const {
    const std::int64_t width = products_.panelWidth;
    const std::int64_t panelSize = channels_ * width;
    const std::int64_t size = divideRoundingUp(filters_, width) * panelSize;
    std::vector<float> plain(places_ * size);
    pack(kernel, scale, plain.data(), size);
    for (std::int64_t at = 0; at < std::ssize(plain); at += panelSize) {
      halvePanel(std::span(plain).subspan(at, panelSize), width, packed + at / size * weightStep_ + at % size / 2);
    }
  }

  /// A sample, and the row and the column of a tile's first output.
  std::array<std::int64_t, 3> locate(std::int64_t tile) const {
    const std::int64_t line = tile / horizontal_.tiles;
    return {line / vertical_.tiles, vertical_.firstOutput(line % vertical_.tiles),
            horizontal_.firstOutput(tile % horizontal_.tiles)};
  }

  simd::Patch patchAt(std::array<std::int64_t, 3> corner, int side, std::int64_t height, std::int64_t width,
                      std::int64_t channels) const {
    const auto [sample, row, column] = corner;
    const int down = vertical_.window.dilation;
    const int across = horizontal_.window.dilation;
    return {((sample * height + row) * width + column) * channels,
            down * width * channels,
            across * channels,
            channels,
            simd::stepsInside(row, down, side, height),
            simd::stepsInside(column, across, side, width)};
  }

  simd::Patch inputPatch(std::int64_t tile) const {
    const auto [sample, row, column] = locate(tile);
    return patchAt({sample, row - vertical_.window.padding.before, column - horizontal_.window.padding.before},
                   tileSize_ + kernelSize - 1, vertical_.inputSize, horizontal_.inputSize, channels_);
  }

  simd::Patch outputPatch(std::int64_t tile) const {
    return patchAt(locate(tile), tileSize_, vertical_.outputSize, horizontal_.outputSize, filters_);
  }

  void activate(float* output, const simd::Patch& patch) const {
    const int adjacent = patch.columnStep == filters_ ? patch.columns.last : 1;
    for (int row = 0; row < patch.rows.last; ++row) {
      for (int column = 0; column < patch.columns.last; column += adjacent) {
        epilogue_.activate(output, patch.origin + row * patch.rowStep + column * patch.columnStep, adjacent * filters_);
      }
    }
  }

  simd::Products products_ = simd::products();
  std::int64_t depthsPerWord_;
  simd::Winograd transforms_;
  Epilogue epilogue_;
  int tileSize_;
  std::int64_t places_;
  TiledAxis vertical_;
  TiledAxis horizontal_;
  std::int64_t tiles_;
  std::int64_t channels_;
  std::int64_t filters_;
  std::int64_t blockTiles_;
  // From each place's matrix to the next one's.
  std::int64_t inputStep_;
  std::int64_t outputStep_;
  std::int64_t weightStep_;
  std::vector<float> zeros_;
  PixelGrid::Offsets rowOffsets_{};
  std::shared_ptr<const float> weights_;  // null if they change from run to run
};

}  // namespace

std::optional<int> chooseWinogradTile(const native::Conv& op, const Signature& signature) {
  const auto fits = [](const op::WindowAxis& along) { return along.size == kernelSize && along.stride == 1; };
  const Shape& kernel = signature.operands[weightsOperand].shape;
  const bool isGrouped = kernel[-2] != signature.operands[0].shape.back();
  if (op.window.size() != 2 || !std::ranges::all_of(op.window, fits) || isGrouped) return std::nullopt;
  // A band of a chain is given the encodings that were chosen for the whole.
  if (std::ranges::count(signature.encodings, false, &Encoding::isPlain) != 0) return std::nullopt;
  const bool activatesLater = op.epilogue.activation && op.epilogue.activation->kind != op::Unary::Kind::Clip;
  if (activatesLater && !signature.resultEncoding.isPlain()) return std::nullopt;
  // In training, a zero or a tie that is off by a rounding error would send the gradient elsewhere.
  if (signature.constants[weightsOperand] == nullptr && !op.isGradient) return std::nullopt;
  // The transforms run across the channels, a vector at a time.
  if (std::min(kernel[-2].value(), kernel[-1].value()) < simd::products().panelWidth / 2) return std::nullopt;

  // Costs are in multiply-adds, for each pair of a channel and a filter.
  constexpr double fetchingWeight = 12;
  constexpr double transformingValue = 12;
  const double perTile = 1 + transformingValue / static_cast<double>(kernel[-2].value()) +
                         transformingValue / static_cast<double>(kernel[-1].value());
  const auto pixels = static_cast<double>(signature.result.shape.slice(0, -1).elementCount());
  // The larger weights and the rounding must buy a clear gain.
  double lowest = 0.85 * kernelSize * kernelSize * (pixels + fetchingWeight) / schemeOf(op, signature).speed();
  std::optional<int> best;
  for (const int side : {2, 4}) {
    const std::int64_t tiles = signature.result.shape[0].value() * TiledAxis(op, signature, 0, side).tiles *
                               TiledAxis(op, signature, 1, side).tiles;
    const int points = side + kernelSize - 1;
    // Less than half is saved, so that the precise tiles win where the two are close.
    const double saved = isNarrow(op, signature, side) ? 0.44 : 0;
    const double cost =
        points * points * (static_cast<double>(tiles) * (perTile - saved) + fetchingWeight * (1 - saved));
    if (cost < lowest) std::tie(lowest, best) = std::pair(cost, side);
  }
  return best;
}

Kernel winogradKernel(const native::Conv& op, const Signature& signature, int tileSize) {
  WinogradKernel kernel(op, signature, tileSize);
  const std::int64_t scratchBytes = kernel.scratchBytes();
  return {.run = std::move(kernel),
          .scratchBytes = scratchBytes,
          .packedOperands =
              signature.constants[weightsOperand] != nullptr ? std::vector{weightsOperand} : std::vector<int>(),
          .name = tileSize == 2 ? "winograd 2x2" : "winograd 4x4"};
}

}  // namespace lamina::detail::cpu
