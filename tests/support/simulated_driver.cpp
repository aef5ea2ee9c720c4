#include "support/simulated_driver.hpp"

#include "base/system/denormals.hpp"
#include "core/memory.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace lamina::test {
namespace {

using namespace detail::cuda;
using Work = std::vector<std::function<void()>>;

constexpr std::byte partOfNan{0xFF};

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

/// From an address to the GPU's name for it, and back. No 64-bit system maps anything for a program where this bit is
/// set.
template <class T>
T* overTheWall(T* address) {
  return address == nullptr ? address
                            : std::bit_cast<T*>(std::bit_cast<std::uintptr_t>(address) ^ (std::uintptr_t{1} << 55U));
}

class SimulatedStream final : public Stream {
 public:
  explicit SimulatedStream(SimulatedDriver& driver) : driver_(&driver) {}

  std::byte* staging() override { return staging_.data(); }

  void upload(const std::byte* staged, std::byte* target, std::int64_t bytes) override {
    checkStaged(staged, bytes);
    add([=] { std::copy_n(staged, bytes, overTheWall(target)); });
  }

  void download(const std::byte* source, std::byte* staged, std::int64_t bytes) override {
    checkStaged(staged, bytes);
    add([=] { std::copy_n(overTheWall(source), bytes, staged); });
  }

  void launch(const Kernel& kernel, std::int64_t threads, const Memory& memory) override {
    require(threads > 0, "a launch needs threads");
    Memory inside{.fault = overTheWall(memory.fault)};
    std::ranges::transform(memory.buffers, inside.buffers.begin(), overTheWall<std::byte>);
    add([=, goesDown = ++launches_ % 2 == 0] {
      if (inside.hasFailed()) return;
      const auto runAll = [&](const auto& kind) {
        for (std::int64_t turn = 0; turn < threads; ++turn) kind(goesDown ? threads - 1 - turn : turn, inside);
      };
      std::visit(runAll, kernel);
    });
  }

  std::unique_ptr<Recording> record(const std::function<void()>& enqueue) override {
    ++driver_->recordings;
    auto recorded = std::make_unique<Recorded>();
    recording_ = &recorded->work;
    const std::unique_ptr<Work*, void (*)(Work**)> ending(&recording_, [](Work** work) { *work = nullptr; });
    enqueue();
    return recorded;
  }

  void replay(const Recording& recording) override {
    ++driver_->replays;
    add([&recording] {
      for (const auto& item : static_cast<const Recorded&>(recording).work) item();
    });
  }

  void finish() override {
    require(recording_ == nullptr, "a stream cannot be finished while it is being recorded");
    const detail::cpu::FlushedDenormals flushed;
    for (const auto& item : std::exchange(pending_, {})) item();
  }

  void add(std::function<void()> item) { (recording_ != nullptr ? *recording_ : pending_).push_back(std::move(item)); }

 private:
  struct Recorded final : Recording {
    Work work;
  };

  void checkStaged(const std::byte* staged, std::int64_t bytes) const {
    require(recording_ == nullptr, "a graph cannot have another stream's staging memory in it");
    require(staged >= staging_.data() && staged + bytes <= staging_.data() + stagingBytes, "copies must be staged");
  }

  SimulatedDriver* driver_;
  std::vector<std::byte> staging_ = std::vector<std::byte>(stagingBytes);
  Work pending_;
  Work* recording_ = nullptr;
  std::int64_t launches_ = 0;
};

/// It runs also after a fault, and leaves NaNs in its workspace and, for a moment, in its result.
class SimulatedRoutine final : public Routine {
 public:
  SimulatedRoutine(const Kernel& plain, std::int64_t elements) : plain_(plain), elements_(elements) {}

  std::int64_t workspaceBytes() const override { return 100; }

  bool enqueue(Stream& stream, const Memory& memory, std::byte* workspace) const override {
    const auto isAligned = [](std::byte* address) {
      return std::bit_cast<std::uintptr_t>(address) % detail::bufferAlignment == 0;
    };
    require(std::ranges::all_of(memory.buffers, isAligned) && isAligned(workspace),
            "a routine's buffers must be aligned");
    static_cast<SimulatedStream&>(stream).add([=, this] {
      std::fill_n(overTheWall(workspace), workspaceBytes(), partOfNan);
      std::fill_n(overTheWall(memory.buffers[0]), elements_ * sizeof(float), partOfNan);
    });
    stream.launch(plain_, elements_, {memory.buffers});
    return true;
  }

 private:
  Kernel plain_;
  std::int64_t elements_;
};

}  // namespace

std::shared_ptr<void> SimulatedDriver::allocate(std::int64_t bytes) {
  if (bytes > memoryBytes) return nullptr;
  std::shared_ptr<void> memory = detail::allocate(bytes, "a simulated GPU");
  std::fill_n(static_cast<std::byte*>(memory.get()), bytes, partOfNan);
  void* const name = overTheWall(memory.get());
  return {std::move(memory), name};
}

std::unique_ptr<Stream> SimulatedDriver::makeStream() { return std::make_unique<SimulatedStream>(*this); }

std::unique_ptr<Routine> SimulatedDriver::routineFor(const kernels::Convolution& convolution) {
  const auto& [gives, windows, channels, filters, groups, mayRound] = convolution;
  require(std::min({windows.samples, channels, filters}) > 0 && channels % groups == 0 && filters % groups == 0,
          "cuDNN needs whole groups");
  for (const auto& [input, output, size, stride, dilation, padding] : windows.axes) {
    const std::int64_t slack = input + 2 * std::int64_t{padding} - (std::int64_t{size - 1} * dilation + 1);
    require(input > 0 && padding >= 0 && slack >= 0 && output == slack / stride + 1, "cuDNN pads both ends alike");
  }
  using enum kernels::Convolution::Gives;
  return std::make_unique<SimulatedRoutine>(convolution, gives == Output ? windows.outputPixels() * filters
                                                         : gives == Input
                                                             ? windows.inputPixels() * channels
                                                             : filters * windows.taps() * channels / groups);
}

std::unique_ptr<Routine> SimulatedDriver::routineFor(const kernels::Product& product) {
  const auto shapeOf = [](const kernels::Product::Matrix& matrix) {
    require(matrix.rows > 0 && matrix.columns > 0, "cuBLASLt takes no empty matrix");
    return matrix.isTransposed ? std::pair(matrix.columns, matrix.rows) : std::pair(matrix.rows, matrix.columns);
  };
  const auto [rows, depth] = shapeOf(product.left);
  const auto [otherDepth, columns] = shapeOf(product.right);
  require(depth == otherDepth && shapeOf(product.result) == std::pair(rows, columns),
          "cuBLASLt needs matrices that fit");
  return std::make_unique<SimulatedRoutine>(product, product.batch * rows * columns);
}

}  // namespace lamina::test
