#include "backends/cpu/product/product.hpp"

#include "backends/cpu/product/epilogue.hpp"
#include "backends/cpu/product/narrow_weights.hpp"
#include "backends/cpu/product/thin.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

std::vector<WeightMatrix> matricesOf(const std::vector<Product>& products) {
  std::vector<WeightMatrix> matrices;
  matrices.reserve(products.size());
  for (const Product& product : products) matrices.push_back(product.weights);
  return matrices;
}

/// How a product is cut into tasks, each a block of pixels times a strip of columns. The tasks of one block are
/// adjacent, so its input stays in cache while the weights stream past.
struct Blocking {
  std::int64_t firstTask;
  std::int64_t blockPixels;
  std::int64_t blocks;
  std::int64_t stripColumns;
  std::int64_t strips;

  std::int64_t lastTask() const { return firstTask + blocks * strips; }
};

Blocking chooseBlocking(const Product& product, int panelWidth, std::int64_t firstTask) {
  constexpr std::int64_t tileRows = 12;  // a multiple of every tile's
  const std::int64_t pixels = product.pixels.size();
  const std::int64_t weights = product.weights.rows() * product.weights.columns;
  // Weights that stay in the first cache leave room there for a small block's input and output.
  const std::int64_t most = weights <= 8192 ? PixelGrid::blockSize / 2 : PixelGrid::blockSize;
  const std::int64_t evenShare = divideRoundingUp(pixels, divideRoundingUp(pixels, most));
  const std::int64_t blockPixels = divideRoundingUp(evenShare, tileRows) * tileRows;
  const std::int64_t stripColumns = std::int64_t{pixels == 1 ? 8 : pixels <= 3 ? 4 : 2} * panelWidth;
  return {firstTask, blockPixels, divideRoundingUp(pixels, blockPixels), stripColumns,
          divideRoundingUp(product.weights.columns, stripColumns)};
}

class ProductKernel {
 public:
  ProductKernel(StagedInput input, std::vector<Product> products, const native::Epilogue& epilogue,
                const Signature& signature, bool isPacked)
      : input_(std::move(input)),
        products_(std::move(products)),
        epilogue_(epilogue, signature),
        layout_(matricesOf(products_)) {
    const Tensor* weights = isPacked ? nullptr : signature.constants[weightsOperand];
    packsEachRun_ = !isPacked && weights == nullptr;
    if (const Scheme& scheme = input_.scheme(); !scheme.isPlain()) {
      narrow_.emplace(matricesOf(products_), input_.channels(), scheme, *weights, epilogue.scale);
      routines_.multiply = simd::narrowProducts(scheme.arithmetic);
      for (Product& product : products_) {
        product.weights.segmentLength = product.weights.segmentLength / input_.channels() * input_.pixelSize();
      }
    } else if (weights != nullptr) {
      packed_ = layout_.packShared(*weights, epilogue.scale);
    }
    const auto isLarge = [](const TensorType& type, const Encoding& encoding) {
      return type.shape.elementCount() * encoding.bytes() > 2 * native::Chain::cacheBytes;
    };
    isInputLarge_ = isLarge(signature.operands[0], input_.scheme().input);
    isOutputLarge_ = isLarge(signature.result, signature.resultEncoding);
    std::int64_t cost = 0;
    for (const Product& product : products_) {
      tasks_ = blockings_.emplace_back(chooseBlocking(product, routines_.panelWidth, tasks_)).lastTask();
      cost += product.pixels.size() * product.weights.columns / 16 * (product.weights.rows() + 1);
    }
    taskCost_ = cost / tasks_;
    packsAsItGoes_ =
        packsEachRun_ && std::ranges::all_of(blockings_, [](const Blocking& cut) { return cut.blocks == 1; });
    const PixelGrid& first = products_[0].pixels;
    first.locate(0, static_cast<int>(std::min<std::int64_t>(first.size(), PixelGrid::blockSize)), firstOffsets_);
  }

  std::int64_t scratchBytes() const { return input_.scratchBytes() + (packsEachRun_ ? layout_.bytes() : 0); }

  void operator()(const Launch& launch) const {
    const float* input = input_.read(launch);
    const float* const packed = packed_         ? packed_.get()
                                : packsEachRun_ ? packingRoom(launch)
                                                : launch.operand(weightsOperand);
    if (packsEachRun_ && !packsAsItGoes_) {
      layout_.pack(launch.operand(weightsOperand), nullptr, packingRoom(launch), *launch.pool);
    }
    launch.pool->forRanges(tasks_, taskCost_, [&](std::int64_t task, std::int64_t last) {
      std::size_t index =
          task == 0 ? 0 : std::ranges::upper_bound(blockings_, task, {}, &Blocking::lastTask) - blockings_.begin();
      for (; task < last; task = blockings_[index++].lastTask()) {
        const std::int64_t first = task - blockings_[index].firstTask;
        if (packsAsItGoes_) {
          packAndRunStrips(launch, input, index, first, last - task);
        } else {
          runTasks(launch, input, packed, index, first, last - task);
        }
      }
    });
  }

 private:
  struct Columns {
    std::int64_t first;
    std::int64_t count;
  };

  float* packingRoom(const Launch& launch) const {
    return static_cast<float*>(launch.scratch) + input_.scratchBytes() / std::int64_t{sizeof(float)};
  }

  /// Each strip is read once, so all are packed in turn into the first one's place, which stays in cache.
  void packAndRunStrips(const Launch& launch, const float* input, std::size_t index, std::int64_t first,
                        std::int64_t count) const {
    const Blocking& blocking = blockings_[index];
    float* const room = packingRoom(launch) + layout_.offset(index, first * blocking.stripColumns);
    for (std::int64_t strip = first; strip < std::min(first + count, blocking.strips); ++strip) {
      const std::int64_t column = strip * blocking.stripColumns;
      const std::int64_t columns = std::min(blocking.stripColumns, products_[index].weights.columns - column);
      layout_.packColumns(launch.operand(weightsOperand), nullptr, index, column, columns, room);
      multiply(launch, input, room, index, 0, {column, columns});
    }
  }

  /// Runs up to `count` tasks of one product. Those of one block are done in one call.
  void runTasks(const Launch& launch, const float* input, const float* packed, std::size_t index, std::int64_t first,
                std::int64_t count) const {
    const Product& product = products_[index];
    const Blocking& blocking = blockings_[index];
    std::int64_t block = first == 0 ? 0 : first / blocking.strips;
    for (std::int64_t strip = first - block * blocking.strips; count > 0 && block < blocking.blocks; ++block) {
      const std::int64_t strips = std::min(count, blocking.strips - strip);
      const std::int64_t column = std::exchange(strip, 0) * blocking.stripColumns;
      const std::int64_t columns = std::min(strips * blocking.stripColumns, product.weights.columns - column);
      count -= strips;

      multiply(launch, input, narrow_ ? nullptr : packed + layout_.offset(index, column), index, block,
               {column, columns});
    }
  }

  void multiply(const Launch& launch, const float* input, const float* panels, std::size_t index, std::int64_t block,
                Columns columns) const {
    const Product& product = products_[index];
    const std::int64_t blockPixels = blockings_[index].blockPixels;
    const std::int64_t pixel = block * blockPixels;
    const int pixels = static_cast<int>(std::min(blockPixels, product.pixels.size() - pixel));
    PixelGrid::Offsets located;
    const bool isFirst = index == 0 && block == 0;
    if (!isFirst) product.pixels.locate(pixel, pixels, located);
    const PixelGrid::Offsets& offsets = isFirst ? firstOffsets_ : located;
    const simd::Destination destination = epilogue_.destination(launch, product.outputStart + columns.first,
                                                                product.weights.firstChannel + columns.first);
    simd::ProductBlock work{
        {input, offsets.input.data(), offsets.output.data(), pixels, product.segments, columns.count},
        product.weights.segmentLength,
        panels,
        destination,
        launch.backwards};
    if (pixels > 1) {
      const auto leadOf = [&](const auto& at) { return at[pixels - 1] - at[0] + at[1] - at[0]; };
      constexpr std::int64_t widestStrip = 128;
      if (isInputLarge_ && !product.segments.empty()) work.inputLead = leadOf(offsets.input);
      if (isOutputLarge_)
        work.outputLead = product.weights.columns > 2 * widestStrip ? widestStrip : leadOf(offsets.output);
    }
    if (narrow_) narrow_->lendTo(work, index, columns.first);
    routines_.multiply(work);
    epilogue_.activatePixels(destination.output, std::span(offsets.output).first(pixels), columns.count);
  }

  simd::Products routines_ = simd::products();
  StagedInput input_;
  std::vector<Product> products_;
  Epilogue epilogue_;
  PackedLayout layout_;
  bool packsEachRun_ = false;
  // Constant weights are in one of these.
  std::shared_ptr<const float> packed_;
  std::optional<NarrowWeights> narrow_;
  std::vector<Blocking> blockings_;
  std::int64_t tasks_ = 0;
  std::int64_t taskCost_ = 0;
  bool packsAsItGoes_ = false;
  bool isInputLarge_ = false;
  bool isOutputLarge_ = false;
  PixelGrid::Offsets firstOffsets_{};  // a small layer has no other block, and would spend its time finding them
};

}  // namespace

Kernel productKernel(StagedInput input, std::vector<Product> products, const native::Epilogue& epilogue,
                     const Signature& signature, bool isPacked) {
  if (std::optional<Kernel> thin = isPacked ? std::nullopt : fewColumnsKernel(input, products, epilogue, signature))
    return std::move(*thin);
  Kernel kernel{.run = {},
                .overwritableOperands = Epilogue(epilogue, signature).overwritableOperands(),
                .name = input.scheme().name()};
  ProductKernel product(std::move(input), std::move(products), epilogue, signature, isPacked);
  kernel.scratchBytes = product.scratchBytes();
  kernel.run = std::move(product);
  if (!isPacked && signature.constants[weightsOperand] != nullptr) kernel.packedOperands = {weightsOperand};
  return kernel;
}

}  // namespace lamina::detail::cpu
