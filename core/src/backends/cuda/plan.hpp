#pragma once

#include "backends/cuda/steps/step.hpp"
#include "runtime/schedule.hpp"

namespace lamina::detail::cuda {

/// The GPU's memory for one run of a plan.
struct Addresses {
  std::vector<std::byte*> inputs{};
  std::vector<std::byte*> outputs{};
  std::byte* workspace = nullptr;
  Fault* fault = nullptr;

  friend bool operator==(const Addresses&, const Addresses&) = default;
};

/// An optimised graph with its steps prepared, its constants on the GPU and its values placed.
class Plan {
 public:
  struct Entry {
    Step step;
    Task task;
    Trace::Origin origin{};
    double flops = 0;
  };

  Plan(Gpu& gpu, Graph graph, const ProgramOptions& options);

  const std::vector<Entry>& entries() const { return entries_; }
  const Traits& traits() const { return traits_; }
  std::int64_t workspaceBytes() const { return workspaceBytes_; }
  /// See Program.
  std::int64_t ownBytes() const;

  void enqueue(Stream& stream, const Addresses& addresses) const;
  void enqueue(Stream& stream, const Addresses& addresses, const Entry& entry) const;

 private:
  struct Constant {
    std::shared_ptr<const void> memory;
    std::int64_t bytes;
  };

  std::byte* addressAt(const Place& place, const Addresses& addresses) const;

  std::vector<Entry> entries_;
  std::map<std::int64_t, Constant> constants_;  // by node
  Traits traits_{.steps = 0};
  std::int64_t workspaceBytes_ = 0;
};

}  // namespace lamina::detail::cuda
