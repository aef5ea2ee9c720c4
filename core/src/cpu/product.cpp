#include "cpu/product.hpp"

#include "cpu/epilogue.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

constexpr int weightsOperand = 1;

PackedLayout layoutOf(const std::vector<Product>& products, int panelWidth) {
  std::vector<WeightMatrix> matrices;
  matrices.reserve(products.size());
  for (const Product& product : products) matrices.push_back(product.weights);
  return {std::move(matrices), panelWidth};
}

class ProductKernel {
 public:
  ProductKernel(PaddedInput input, std::vector<Product> products, const op::Epilogue& epilogue, const Tensor* weights)
      : input_(std::move(input)),
        products_(std::move(products)),
        epilogue_(epilogue),
        layout_(layoutOf(products_, routines_.panelWidth)) {
    if (weights != nullptr) packed_ = layout_.packShared(*weights, epilogue.scale);
    std::int64_t cost = 0;
    for (const Product& product : products_) {
      const Blocking blocking = chooseBlocking(product);
      blockings_.push_back(blocking);
      taskEnds_.push_back(blocking.firstTask + blocking.pixelBlocks * blocking.columnBlocks);
      cost += product.pixels.size() * product.weights.columns / 16 * (product.weights.rows() + 1);
    }
    taskCost_ = cost / taskEnds_.back();
  }

  std::int64_t scratchBytes() const { return input_.scratchBytes() + (packed_ ? 0 : layout_.bytes()); }

  void operator()(const Launch& launch) const {
    const float* input = input_.read(launch);
    const float* packed = packed_.get();
    if (!packed_) {
      float* afterInput = static_cast<float*>(launch.scratch) + input_.scratchBytes() / std::int64_t{sizeof(float)};
      layout_.pack(launch.operand(weightsOperand), nullptr, afterInput, *launch.pool);
      packed = afterInput;
    }
    launch.pool->forEach(taskEnds_.back(), taskCost_, [&](std::int64_t task) { runTask(launch, input, packed, task); });
  }

 private:
  /// A task is a block of pixels times a block of columns.
  struct Blocking {
    std::int64_t firstTask;
    std::int64_t pixelBlocks;
    std::int64_t columnBlocks;
    std::int64_t blockColumns;
  };

  /// The tasks of one block of pixels are adjacent, so its input stays in cache while the weights stream past.
  Blocking chooseBlocking(const Product& product) const {
    const std::int64_t pixelBlocks = divideRoundingUp(product.pixels.size(), PixelGrid::blockSize);
    const std::int64_t panels = pixelBlocks < 8 ? 2 : 8;  // with few pixels, the threads must share out the columns
    const std::int64_t blockColumns = panels * routines_.panelWidth;
    return {taskEnds_.empty() ? 0 : taskEnds_.back(), pixelBlocks,
            divideRoundingUp(product.weights.columns, blockColumns), blockColumns};
  }

  void runTask(const Launch& launch, const float* input, const float* packed, std::int64_t task) const {
    const std::size_t index = std::ranges::upper_bound(taskEnds_, task) - taskEnds_.begin();
    const Product& product = products_[index];
    const Blocking& blocking = blockings_[index];
    const std::int64_t block = (task - blocking.firstTask) / blocking.columnBlocks;
    const std::int64_t column = (task - blocking.firstTask) % blocking.columnBlocks * blocking.blockColumns;
    const std::int64_t columns = std::min(blocking.blockColumns, product.weights.columns - column);
    const std::int64_t evenShare = product.pixels.size() / blocking.pixelBlocks;
    const std::int64_t extra = product.pixels.size() % blocking.pixelBlocks;
    const int pixels = static_cast<int>(evenShare + (block < extra ? 1 : 0));

    PixelGrid::Offsets offsets;
    product.pixels.locate(block * evenShare + std::min(block, extra), pixels, offsets);
    const simd::Destination destination =
        epilogue_.destination(launch, product.outputStart + column, product.weights.firstChannel + column);
    routines_.multiply({{input, offsets.input.data(), offsets.output.data(), pixels, product.segments, columns},
                        product.weights.segmentLength,
                        packed + layout_.offset(index, column),
                        destination});
    epilogue_.activate(destination.output, offsets, pixels, columns);
  }

  simd::Products routines_ = simd::products();
  PaddedInput input_;
  std::vector<Product> products_;
  Epilogue epilogue_;
  PackedLayout layout_;
  std::shared_ptr<const float> packed_;  // null if the weights change from run to run
  std::vector<Blocking> blockings_;
  std::vector<std::int64_t> taskEnds_;
  std::int64_t taskCost_ = 0;
};

}  // namespace

Kernel productKernel(PaddedInput input, std::vector<Product> products, const op::Epilogue& epilogue,
                     const Signature& signature) {
  const Tensor* weights = signature.constants[weightsOperand];
  ProductKernel kernel(std::move(input), std::move(products), epilogue, weights);
  const std::int64_t scratchBytes = kernel.scratchBytes();
  return {std::move(kernel), scratchBytes, weights != nullptr ? std::optional(weightsOperand) : std::nullopt};
}

}  // namespace lamina::detail::cpu
