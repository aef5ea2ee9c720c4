#pragma once

#include "backends/cpu/kernel.hpp"
#include "ir/graph.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace lamina::detail {

class Plan {
 public:
  /// Where a value lives: in a constant, or else in the arena.
  struct Location {
    std::shared_ptr<const void> constant{};
    std::int64_t offset = 0;

    const void* address(const std::byte* arena) const;
  };

  struct Step {
    cpu::Kernel kernel;
    std::vector<Location> operands;
    std::int64_t resultOffset = 0;
    std::int64_t scratchOffset = 0;
    std::int64_t firstOperand = 0;  ///< In the table that `bind` fills
    std::shared_ptr<const std::string> origin{};
    double flops = 0;

    void run(std::byte* arena, const void* const* table, ThreadPool& pool, bool backwards = false) const;
  };

  /// The inputs or the outputs.
  struct Ends {
    std::vector<TensorType> types;
    std::vector<Location> locations;
  };

  /// The `passes` are for the graphs inside its ops. The graph itself has been through them.
  Plan(const Graph& graph, const Passes& passes);

  const std::vector<Step>& steps() const { return steps_; }
  const Ends& inputs() const { return inputs_; }
  const Ends& outputs() const { return outputs_; }
  std::int64_t arenaBytes() const { return arenaBytes_; }

  /// Fills a table, of `operandCount` entries, with the address of each operand of each step.
  void bind(const std::byte* arena, const void** operands) const;
  std::int64_t operandCount() const { return operandCount_; }
  void run(std::byte* arena, const void* const* operands, ThreadPool& pool, bool backwards = false) const;

 private:
  std::int64_t operandCount_ = 0;
  std::vector<Step> steps_;
  Ends inputs_;
  Ends outputs_;
  std::int64_t arenaBytes_ = 0;
};

}  // namespace lamina::detail
