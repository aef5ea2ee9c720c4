#include "backends/cuda/program.hpp"

#include "backends/cuda/plan.hpp"
#include "backends/cuda/transfers.hpp"
#include "core/memory.hpp"

#include <algorithm>
#include <chrono>

namespace lamina::detail::cuda {
namespace {

/// What the runs on one set of buffers have in common. Since they write those, they never overlap.
struct Repetition {
  Addresses addresses;
  bool hasRun = false;
  std::unique_ptr<Recording> recording{};
};

class GpuProgram final : public Program {
 public:
  GpuProgram(Gpu& gpu, Graph graph, const ProgramOptions& options)
      : Program(graph), gpu_(&gpu), plan_(gpu, std::move(graph), options) {}

  std::int64_t workspaceBytes() const override { return plan_.workspaceBytes() + alignedSize(sizeof(Fault)); }
  std::int64_t ownBytes() const override { return plan_.ownBytes(); }

  std::unique_ptr<Binding> bind(const Buffers& inputs, const Buffers& outputs, const Buffer& workspace) const override {
    Addresses addresses{.workspace = addressOf(workspace)};
    std::ranges::transform(inputs, std::back_inserter(addresses.inputs), addressOf);
    std::ranges::transform(outputs, std::back_inserter(addresses.outputs), addressOf);
    if (plan_.traits().mayFail)
      addresses.fault = reinterpret_cast<Fault*>(addresses.workspace + plan_.workspaceBytes());
    return std::make_unique<Bound>(*this, repetitionOn(std::move(addresses)));
  }

 private:
  struct Bound final : Binding {
    Bound(const GpuProgram& owner, std::shared_ptr<Repetition> runs) : program(&owner), repetition(std::move(runs)) {}

    void run(Queue& /*queue*/, std::vector<StepProfile>* profile) override { program->run(*repetition, profile); }

    const GpuProgram* program;
    std::shared_ptr<Repetition> repetition;
  };

  /// `predict` and `fit` bind anew for each batch, but the allocator soon gives them the same buffers again.
  std::shared_ptr<Repetition> repetitionOn(Addresses addresses) const {
    constexpr std::size_t mostKept = 8;
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find(latest_, addresses, &Repetition::addresses);
    if (known != latest_.end()) {
      latest_.splice(latest_.begin(), latest_, known);
    } else {
      latest_.push_front(std::make_shared<Repetition>(Repetition{std::move(addresses)}));
      if (latest_.size() > mostKept) latest_.pop_back();
    }
    return latest_.front();
  }

  bool isWorthRecording() const {
    constexpr std::int64_t mostSteps = 20'000;  // a graph takes some kilobytes for each
    return !plan_.traits().usesHost && plan_.traits().steps <= mostSteps;
  }

  void run(Repetition& repetition, std::vector<StepProfile>* profile) const {
    const Gpu::Lease lease(*gpu_);
    Stream& stream = lease.stream();
    const Addresses& addresses = repetition.addresses;
    const auto enqueue = [&] {
      if (addresses.fault != nullptr) {
        stream.launch(kernels::Zero{}, sizeof(Fault) / sizeof(std::uint32_t),
                      {{reinterpret_cast<std::byte*>(addresses.fault)}});
      }
      profile != nullptr ? runTimed(stream, addresses, *profile) : plan_.enqueue(stream, addresses);
    };
    // Not at the first run, in which the libraries load their kernels.
    const bool replays = repetition.hasRun && profile == nullptr && isWorthRecording();
    if (replays && !repetition.recording) repetition.recording = stream.record(std::cref(enqueue));
    replays ? stream.replay(*repetition.recording) : enqueue();
    repetition.hasRun = true;
    finishAndCheck(stream, addresses.fault);
  }

  void runTimed(Stream& stream, const Addresses& addresses, std::vector<StepProfile>& profile) const {
    for (const Plan::Entry& entry : plan_.entries()) {
      const auto start = std::chrono::steady_clock::now();
      plan_.enqueue(stream, addresses, entry);
      stream.finish();
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      profile.push_back({entry.origin, entry.step.name, entry.flops, elapsed.count()});
    }
  }

  Gpu* gpu_;
  Plan plan_;
  mutable std::mutex mutex_;
  mutable std::list<std::shared_ptr<Repetition>> latest_;
};

}  // namespace

std::shared_ptr<const Program> makeProgram(Gpu& gpu, Graph graph, const ProgramOptions& options) {
  return std::make_shared<const GpuProgram>(gpu, std::move(graph), options);
}

}  // namespace lamina::detail::cuda
