#pragma once

#include <lamina/models/model.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct SessionOptions {
  Shapes inputShapes{};  ///< With the batch axis. By default they are the model's, for one sample
  int threads = 0;       ///< 0 means one for each core
  /// Every recurrent layer keeps its state from run to run, so a sequence can arrive in pieces of any length along
  /// axis 1. A model in which other layers mix the steps, as convolutions and attention do, is refused.
  bool stateful = false;
  DeviceType device = DeviceType::Cpu;
  /// Lets `runFirst` take any number of samples from this one up. Each number is compiled, and all share their memory.
  std::optional<std::int64_t> fewestSamples{};
  ComputePrecision precision = ComputePrecision::Float32;
};

/// What one layer took of one run. A layer that was fused into another, or needs no work, has no profile.
struct LayerProfile {
  std::string layer{};  ///< Its class and name, as errors give them
  std::vector<std::string> kernels{};
  double flops = 0;  ///< Two for each multiply-add in the definitions of its matrix products and convolutions
  double seconds = 0;
};

/// A model compiled for fixed input shapes, with its own buffers, for one thread at a time. Write the inputs, call
/// `run`, and read the outputs. With `threads` at 1, `run` neither allocates nor locks, except for text.
///
/// It is a snapshot: later changes to the model do not reach it. A copy shares the weights, and has its own buffers.
class Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {});
  Session(const Session& other);
  Session(Session&& other) noexcept;
  Session& operator=(const Session& other);
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// An input's buffer, by position or by name. It starts as zeros, and `run` leaves it as it is.
  template <Element T = float>
  std::span<T> input(std::size_t index) {
    return {static_cast<T*>(inputData(index, dtypeOf<T>)), sizeOf(inputType(index))};
  }
  template <Element T = float>
  std::span<T> input(std::string_view name) {
    return input<T>(inputIndex(name));
  }
  /// Copies a tensor into that buffer, converting its numbers. A batch of one needs no batch axis. Throws ShapeError
  /// for any other shape.
  void setInput(std::size_t index, const Tensor& value);
  void setInput(std::string_view name, const Tensor& value) { setInput(inputIndex(name), value); }

  /// Stateful recurrent layers go on from where the last run left them.
  void run();
  /// Runs just so many samples from the start of the buffers, and leaves the others' outputs and states as they are.
  /// Throws ValueError for a number that `fewestSamples` does not allow.
  void runFirst(std::int64_t samples);
  /// Sets the recurrent layers' states back to zeros, as they were at first.
  void resetStates();
  /// Does what `run` does, and times each layer.
  std::vector<LayerProfile> profile();

  /// An output's buffer, by position or by name. The next `run` overwrites it.
  template <Element T = float>
  std::span<const T> output(std::size_t index) const {
    return {static_cast<const T*>(outputData(index, dtypeOf<T>)), sizeOf(outputType(index))};
  }
  template <Element T = float>
  std::span<const T> output(std::string_view name) const {
    return output<T>(outputIndex(name));
  }
  /// A copy of that buffer.
  Tensor outputTensor(std::size_t index) const;
  Tensor outputTensor(std::string_view name) const { return outputTensor(outputIndex(name)); }

  /// The shape and the dtype of a buffer.
  const TensorType& inputType(std::size_t index) const;
  const TensorType& outputType(std::size_t index) const;

 private:
  struct State;

  static std::size_t sizeOf(const TensorType& type) { return static_cast<std::size_t>(type.shape.elementCount()); }
  std::size_t inputIndex(std::string_view name) const;
  std::size_t outputIndex(std::string_view name) const;
  void* inputData(std::size_t index, DType dtype);
  const void* outputData(std::size_t index, DType dtype) const;

  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
