#include "backends/cpu/product/thin.hpp"

#include "backends/cpu/product/epilogue.hpp"
#include "backends/cpu/product/packed_cache.hpp"
#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

constexpr std::int64_t floatBytes = sizeof(float);
constexpr std::array<std::int64_t, 1> oneTap{};

class FewColumnsKernel {
 public:
  FewColumnsKernel(StagedInput input, std::vector<Product> products, const native::Epilogue& epilogue,
                   const Signature& signature, bool mixes)
      : input_(std::move(input)), products_(std::move(products)), epilogue_(epilogue, signature), mixes_(mixes) {
    std::vector<WeightMatrix> matrices;
    for (const Product& product : products_) {
      starts_.push_back(starts_.back() + product.weights.rows() * product.weights.columns);
      matrices.push_back(product.weights);
    }
    if (signature.constants[weightsOperand] == nullptr) return;
    std::vector<std::int64_t> layout = PackedLayout(matrices).key();
    layout.push_back(-2);
    packed_ =
        packShared(*signature.constants[weightsOperand], epilogue.scale, std::move(layout), starts_.back() * floatBytes,
                   [this](const float* weights, const float* scale, float* packed) { pack(weights, scale, packed); });
  }

  std::int64_t scratchBytes() const { return input_.scratchBytes() + (packed_ ? 0 : starts_.back() * floatBytes); }

  void operator()(const Launch& launch) const {
    const float* const input = input_.read(launch);
    float* const room = static_cast<float*>(launch.scratch) + input_.scratchBytes() / floatBytes;
    if (!packed_) pack(launch.operand(weightsOperand), nullptr, room);
    for (std::size_t index = 0; index < products_.size(); ++index) {
      const Product& product = products_[index];
      const float* const weights = (packed_ ? packed_.get() : room) + starts_[index];
      const std::int64_t block = mixes_ ? 4096 : PixelGrid::blockSize;
      const std::int64_t cost = block * (product.weights.rows() * product.weights.columns / 16 + 1);
      launch.pool->forEach(divideRoundingUp(product.pixels.size(), block), cost, [&](std::int64_t task) {
        const std::int64_t count = std::min(block, product.pixels.size() - task * block);
        (this->*(mixes_ ? &FewColumnsKernel::mix : &FewColumnsKernel::dot))(launch, product, input, weights,
                                                                            task * block, count);
      });
    }
  }

 private:
  void pack(const float* weights, const float* scale, float* packed) const {
    for (const Product& product : products_) {
      const WeightMatrix& matrix = product.weights;
      for (std::int64_t column = 0; column < matrix.columns; ++column) {
        const float factor = scale != nullptr ? scale[matrix.firstChannel + column] : 1;
        for (const std::int64_t segment : matrix.segments) {
          for (std::int64_t row = 0; row < matrix.segmentLength; ++row) {
            *packed++ = weights[segment + row * matrix.rowStep + column * matrix.columnStep] * factor;
          }
        }
      }
    }
  }

  void mix(const Launch& launch, const Product& product, const float* input, const float* weights, std::int64_t first,
           std::int64_t count) const {
    const std::int64_t depth = product.weights.segmentLength;
    const std::int64_t columns = product.weights.columns;
    const simd::Destination to = epilogue_.destination(launch, product.outputStart + first * columns, 0);
    routines_.mix({input + product.segments[0] + first * depth, count, depth, columns, weights, to});
    epilogue_.activate(to.output, 0, count * columns);
  }

  void dot(const Launch& launch, const Product& product, const float* input, const float* weights, std::int64_t first,
           std::int64_t count) const {
    PixelGrid::Offsets at;
    product.pixels.locate(first, static_cast<int>(count), at);
    const std::int64_t columns = product.weights.columns;
    const simd::Destination to = epilogue_.destination(launch, product.outputStart, product.weights.firstChannel);
    routines_.dot({{input, at.input.data(), at.output.data(), static_cast<int>(count), product.segments, columns},
                   product.weights.segmentLength,
                   weights,
                   to});
    epilogue_.activatePixels(to.output, std::span(at.output).first(count), columns);
  }

  simd::ThinProducts routines_ = simd::thinProducts();
  StagedInput input_;
  std::vector<Product> products_;
  Epilogue epilogue_;
  bool mixes_;
  std::vector<std::int64_t> starts_{0};  // of each product's weights, and then of the end
  std::shared_ptr<const float> packed_;  // null if the weights change from run to run
};

/// The rows of the result are sums of the matrix' rows.
void addUpRows(const simd::ThinProducts& routines, const Launch& launch, const Product& product) {
  constexpr std::int64_t streams = 8;
  constexpr std::int64_t stripWidth = 2048;
  const WeightMatrix& matrix = product.weights;
  const std::int64_t depth = matrix.segmentLength;
  const std::int64_t rows = product.pixels.size();
  const std::int64_t width =
      launch.pool->threadsFor(matrix.columns, depth / 16) == 1 ? 8 * stripWidth / rows : stripWidth / 4;
  std::array<std::int64_t, streams> offsets{};
  for (std::int64_t row = 0; row < streams; ++row) offsets[row] = row * matrix.rowStep;
  launch.pool->forEach(divideRoundingUp(matrix.columns, width), depth * width / 16, [&](std::int64_t strip) {
    const std::int64_t length = std::min(width, matrix.columns - strip * width);
    float* const sums = launch.result() + strip * width;
    for (std::int64_t row = 0; row < rows; ++row) std::fill_n(sums + row * matrix.columns, length, 0.0F);
    for (std::int64_t first = 0; first < depth; first += streams) {
      routines.addWeighted({launch.operand(weightsOperand) + first * matrix.rowStep + strip * width,
                            std::span(offsets).first(std::min(streams, depth - first)), length,
                            launch.operand(0) + first, 1, depth, static_cast<int>(rows), sums, matrix.columns});
    }
  });
}

/// The matrix is transposed, so its columns are read as pixels, and the rows of the input as their weights.
void dotColumns(const simd::ThinProducts& routines, const Launch& launch, const Product& product) {
  constexpr std::int64_t block = PixelGrid::blockSize;
  const WeightMatrix& matrix = product.weights;
  PixelGrid columns;
  columns.addAxis(matrix.columns, matrix.columnStep, 1);
  launch.pool->forEach(
      divideRoundingUp(matrix.columns, block), matrix.segmentLength * block / 16, [&](std::int64_t task) {
        const auto count = static_cast<int>(std::min(block, matrix.columns - task * block));
        PixelGrid::Offsets at;
        columns.locate(task * block, count, at);
        routines.dot(
            {{launch.operand(weightsOperand), at.input.data(), at.output.data(), count, oneTap, product.pixels.size()},
             matrix.segmentLength,
             launch.operand(0),
             {launch.output},
             matrix.columns});
      });
}

/// Each share of the pixels has sums of its own, with a row for each filter.
class FewFiltersKernel {
 public:
  FewFiltersKernel(const op::KernelGradient& op, const Signature& signature)
      : input_(signature.operands[0].shape, op.window),
        pixels_(windowGrid(op.window, input_, signature.operands[1].shape)),
        filters_(signature.result.shape.back().value()),
        depth_(signature.result.shape.slice(0, -1).elementCount()),
        shares_(std::clamp<std::int64_t>(std::min(pixels_.size() / 768, (1 << 18) / depth_), 1, 64)) {
    op::Window starts = op.window;
    if (starts.back().dilation == 1) starts.back().size = 1;
    segments_ = tapOffsets(starts, input_);
  }

  std::int64_t scratchBytes() const { return input_.scratchBytes() + (shares_ + 1) * filters_ * depth_ * floatBytes; }

  void operator()(const Launch& launch) const {
    const float* const input = input_.read(launch);
    const std::int64_t size = filters_ * depth_;
    float* const total = static_cast<float*>(launch.scratch) + input_.scratchBytes() / floatBytes;
    launch.pool->forEach(shares_, pixels_.size() / shares_ * (size / 16 + 1), [&](std::int64_t share) {
      sumUp(share, input, launch.operand(1), total + (share + 1) * size);
    });
    across_(op::Binary::Kind::Add, total + size, shares_, size, size, total);
    transpose_(total, depth_, filters_, depth_, launch.result(), filters_);
  }

 private:
  void sumUp(std::int64_t share, const float* input, const float* cotangents, float* sums) const {
    std::fill_n(sums, filters_ * depth_, 0.0F);
    const std::int64_t length = depth_ / std::ssize(segments_);
    const std::int64_t end = (share + 1) * pixels_.size() / shares_;
    for (std::int64_t first = share * pixels_.size() / shares_; first < end; first += PixelGrid::blockSize) {
      const std::int64_t count = std::min<std::int64_t>(PixelGrid::blockSize, end - first);
      PixelGrid::Offsets at;
      pixels_.locate(first, static_cast<int>(count), at);
      for (std::int64_t segment = 0; segment < std::ssize(segments_); ++segment) {
        routines_.addWeighted({input + segments_[segment], std::span(at.input).first(count), length,
                               cotangents + first * filters_, filters_, 1, static_cast<int>(filters_),
                               sums + segment * length, depth_});
      }
    }
  }

  simd::ThinProducts routines_ = simd::thinProducts();
  decltype(simd::Reductions::across) across_ = simd::reductions().across;
  decltype(simd::Copies::transpose) transpose_ = simd::copies().transpose;
  StagedInput input_;
  PixelGrid pixels_;
  std::int64_t filters_;
  std::int64_t depth_;
  std::int64_t shares_;
  std::vector<std::int64_t> segments_;
};

template <class Runner>
Kernel thinKernel(Runner runner) {
  const std::int64_t scratchBytes = runner.scratchBytes();
  return {.run = std::move(runner), .scratchBytes = scratchBytes, .name = "thin product"};
}

}  // namespace

std::optional<Kernel> fewColumnsKernel(const StagedInput& input, const std::vector<Product>& products,
                                       const native::Epilogue& epilogue, const Signature& signature) {
  if (!hasFewColumns(signature) || !input.scheme().isPlain()) return std::nullopt;
  const std::int64_t lanes = simd::thinProducts().lanes;
  const Product& first = products[0];
  const std::int64_t length = first.weights.segmentLength;
  const std::int64_t columns = first.weights.columns;
  const bool mixes = products.size() == 1 && first.segments.size() == 1 && length > 0 &&
                     2 * std::max(length, columns) <= lanes && first.pixels.size() >= 64 &&
                     first.pixels.isRow(length, columns);
  if (!mixes && (length < lanes || columns > simd::ThinProducts::mostColumns)) return std::nullopt;
  Kernel kernel = thinKernel(FewColumnsKernel(input, products, epilogue, signature, mixes));
  if (signature.constants[weightsOperand] != nullptr) kernel.packedOperands = {weightsOperand};
  return kernel;
}

std::optional<Kernel> fewRowsKernel(const Product& product, const native::Epilogue& epilogue,
                                    const Signature& signature) {
  constexpr std::int64_t fewestWeights = 1 << 12;
  const simd::ThinProducts routines = simd::thinProducts();
  const WeightMatrix& matrix = product.weights;
  const std::int64_t rows = product.pixels.size();
  const bool isTransposed = matrix.rowStep == 1 && matrix.segmentLength >= routines.lanes;
  if (signature.constants[weightsOperand] != nullptr || rows > simd::ThinProducts::mostColumns ||
      matrix.segmentLength * matrix.columns < fewestWeights || (!isTransposed && matrix.columnStep != 1) ||
      !signature.resultEncoding.isPlain() || !signature.encodingOf(signature.operands.size() - 1).isPlain()) {
    return std::nullopt;
  }
  const auto run = [=, ending = Epilogue(epilogue, signature),
                    elementwise = simd::elementwise()](const Launch& launch) {
    (isTransposed ? dotColumns : addUpRows)(routines, launch, product);
    const std::int64_t columns = product.weights.columns;
    for (std::int64_t row = 0; row < rows; ++row) {
      const simd::Destination to = ending.destination(launch, row * columns, 0);
      for (const float* term : {to.bias, static_cast<const float*>(to.residual)}) {
        if (term != nullptr) elementwise.zip(simd::Instruction::Code::Add, to.floats(), term, to.floats(), columns);
      }
      if (to.clip != nullptr) elementwise.map(*to.clip, to.floats(), to.floats(), columns);
      ending.activate(to.output, 0, columns);
    }
  };
  return Kernel{.run = run, .name = "thin product"};
}

std::optional<Kernel> fewFiltersKernel(const op::KernelGradient& op, const Signature& signature) {
  const bool isGrouped = signature.operands[0].shape.back() != op.groupChannels;
  if (isGrouped || signature.result.shape.back().value() > simd::ThinProducts::mostColumns) return std::nullopt;
  return thinKernel(FewFiltersKernel(op, signature));
}

}  // namespace lamina::detail::cpu
