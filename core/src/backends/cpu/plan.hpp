#pragma once

#include "backends/cpu/kernel.hpp"
#include "runtime/schedule.hpp"

namespace lamina::detail::cpu {

/// An optimised graph with its kernels chosen, its weights packed and its values placed. It runs from a table that has
/// the address of each operand, result and scratch space of each kernel in turn.
class Plan {
 public:
  struct Step {
    Kernel kernel;
    // In the table.
    std::size_t firstOperand = 0;
    std::size_t scratch = 0;  ///< Which its results follow
    Trace::Origin origin{};
    double flops = 0;

    void run(void* const* table, ThreadPool& pool, bool backwards) const;
  };

  Plan(Graph graph, const ProgramOptions& options);

  const std::vector<Step>& steps() const { return steps_; }
  std::int64_t workspaceBytes() const { return workspaceBytes_; }
  /// See Program.
  std::int64_t ownBytes() const;

  std::size_t tableSize() const { return entries_.size(); }
  /// Fills in all but the inputs and the outputs, so it comes first.
  void bindWorkspace(void** table, void* workspace) const;
  void bindInput(void** table, std::size_t input, const void* address) const {
    bindAll(table, inputEntries_[input], const_cast<void*>(address));
  }
  void bindOutput(void** table, std::size_t output, void* address) const {
    bindAll(table, outputEntries_[output], address);
  }

  void run(void* const* table, ThreadPool& pool, bool backwards = false) const {
    for (const Step& step : steps_) step.run(table, pool, backwards);
  }

 private:
  /// A constant, or else an offset in the workspace.
  struct Entry {
    const void* constant = nullptr;
    std::int64_t offset = 0;
  };

  struct HeldConstant {
    std::shared_ptr<const void> elements;
    std::int64_t bytes;
  };

  static void bindAll(void** table, const std::vector<std::size_t>& entries, void* address) {
    for (const std::size_t entry : entries) table[entry] = address;
  }

  void addEntry(const Graph& graph, const Place& place);

  std::vector<Step> steps_;
  std::vector<Entry> entries_;
  std::vector<std::vector<std::size_t>> inputEntries_;
  std::vector<std::vector<std::size_t>> outputEntries_;
  std::map<const void*, HeldConstant> constants_;
  std::int64_t workspaceBytes_ = 0;
};

}  // namespace lamina::detail::cpu
