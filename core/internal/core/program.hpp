// From traced ops to something that runs: all that the other modules need of the op graph.
#pragma once

#include <lamina/core/tensor.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// Records the ops that are applied to its tensors.
class Trace {
 public:
  Trace();

  /// A tensor that each run supplies. Inputs are numbered in the order in which they are made.
  Tensor input(const TensorType& type);
  /// `value` as a node, so that ops on it are recorded rather than run.
  Tensor constant(const Tensor& value);
  /// Ends the trace, and gives the graph that computes `outputs`.
  Graph finish(const Tensors& outputs);
  std::size_t inputCount() const { return inputCount_; }

  /// The place that errors name, for the ops recorded from now on. Gives the one before.
  using Origin = std::shared_ptr<const std::string>;
  Origin setOrigin(Origin origin);

 private:
  std::size_t inputCount_ = 0;
  std::shared_ptr<Graph> graph_;
};

/// The rewrites that compiling applies. None changes a result by more than rounding.
struct Passes {
  bool foldConstants = true;
  bool simplifyLayout = true;
  bool foldPadding = true;
  bool fuseEpilogues = true;
  bool chainWindows = true;
  bool avoidCopies = true;
  bool fuseElementwise = true;

  static Passes none() { return {false, false, false, false, false, false, false}; }
};

/// An optimised graph with its kernels chosen, its weights packed and its buffers placed. Immutable.
class Plan;

std::shared_ptr<const Plan> compile(Trace trace, const Tensors& outputs, const Passes& passes = {});

class ThreadPool;

/// A pool for one owner. 0 threads means one for each core.
std::shared_ptr<ThreadPool> makeThreadPool(int threads);
/// The process' pool of that size. A caller that finds it busy does its work alone, rather than wait.
ThreadPool& sharedThreadPool(int threads = 0);

/// What one kernel of a plan did in one run.
struct StepProfile {
  Trace::Origin origin;
  std::string_view kernel;
  double flops = 0;
  double seconds = 0;
};

/// The buffers in which one thread runs a Plan.
class Executor {
 public:
  explicit Executor(std::shared_ptr<const Plan> plan);
  /// Shares the plan, and copies the buffers.
  Executor(const Executor& other);
  Executor(Executor&&) noexcept = default;
  Executor& operator=(const Executor& other) { return *this = Executor(other); }
  Executor& operator=(Executor&&) noexcept = default;
  ~Executor() = default;

  const std::vector<TensorType>& inputTypes() const;
  const std::vector<TensorType>& outputTypes() const;
  /// Inputs start as zeros, and running leaves them as they are.
  void* input(std::size_t index);
  const void* output(std::size_t index) const;

  /// Allocates nothing, unless there is a `profile` to add each step to.
  void run(ThreadPool& pool, std::vector<StepProfile>* profile = nullptr);

 private:
  std::byte* arena() const { return static_cast<std::byte*>(arena_.get()); }

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<void> arena_;
  std::vector<const void*> operands_;  // of every step in turn
};

}  // namespace lamina::detail
