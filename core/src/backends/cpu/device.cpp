// The CPU behind the contract of a device.
#include "runtime/device.hpp"

#include "backends/cpu/plan.hpp"
#include "base/system/denormals.hpp"
#include "core/memory.hpp"
#include "ir/apply.hpp"

#include <algorithm>
#include <chrono>

namespace lamina::detail {
namespace cpu {
namespace {

class BoundPlan final : public Binding {
 public:
  BoundPlan(const Plan& plan, const Buffers& inputs, const Buffers& outputs, const Buffer& workspace)
      : plan_(&plan), table_(plan.tableSize()) {
    plan.bindWorkspace(table_.data(), workspace.memory.get());
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      plan.bindInput(table_.data(), index, inputs[index].memory.get());
    }
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      plan.bindOutput(table_.data(), index, outputs[index].memory.get());
    }
  }

  void run(Queue& queue, std::vector<StepProfile>* profile) override {
    auto& pool = static_cast<ThreadPool&>(queue);
    const FlushedDenormals flushed;
    if (profile == nullptr) return plan_->run(table_.data(), pool);
    for (const Plan::Step& step : plan_->steps()) {
      const auto start = std::chrono::steady_clock::now();
      step.run(table_.data(), pool, false);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      profile->push_back({step.origin, step.kernel.name, step.flops, elapsed.count()});
    }
  }

 private:
  const Plan* plan_;
  std::vector<void*> table_;
};

class CpuProgram final : public Program {
 public:
  CpuProgram(Graph graph, const ProgramOptions& options) : Program(graph), plan_(std::move(graph), options) {}

  std::int64_t workspaceBytes() const override { return plan_.workspaceBytes(); }
  std::int64_t ownBytes() const override { return plan_.ownBytes(); }

  std::unique_ptr<Binding> bind(const Buffers& inputs, const Buffers& outputs, const Buffer& workspace) const override {
    return std::make_unique<BoundPlan>(plan_, inputs, outputs, workspace);
  }

 private:
  Plan plan_;
};

class Cpu final : public Device {
 public:
  DeviceType type() const override { return DeviceType::Cpu; }

  bool supports(const Op& op, std::span<const TensorType> operands) const override { return hasKernel(op, operands); }

  std::shared_ptr<const Program> compile(Graph graph, const ProgramOptions& options) override {
    return std::make_shared<const CpuProgram>(std::move(graph), options);
  }

  Tensors evaluate(const Op& op, const Tensors& operands, std::span<const TensorType> types) override {
    Buffers buffers;
    for (const Tensor& operand : operands) buffers.push_back(viewOn(*this, operand));
    for (const TensorType& type : types) buffers.push_back(allocate(byteCount(type), "a tensor"));
    std::vector<void*> table;
    for (const Buffer& buffer : buffers) table.push_back(buffer.memory.get());
    void* const* const outputs = table.data() + operands.size();

    const Kernel kernel = prepareAny(op, {.operands = typesOf(operands),
                                          .constants = std::vector<const Tensor*>(operands.size()),
                                          .result = types[0],
                                          .laterResults = {types.begin() + 1, types.end()}});
    const Buffer scratch = allocate(kernel.scratchBytes, "an op's workspace");
    const FlushedDenormals flushed;
    kernel.run({table.data(), outputs[0], scratch.memory.get(), &sharedThreadPool(), false, outputs + 1});

    Tensors results;
    for (const TensorType& type : types)
      results.push_back(tensorIn(*this, buffers[operands.size() + results.size()], type));
    return results;
  }

  Buffer allocate(std::int64_t bytes, std::string_view purpose) override {
    return {detail::allocate(bytes, purpose), bytes};
  }
  bool sharesHostMemory() const override { return true; }
  void upload(const void* source, const Buffer& target) override { copy(source, target.bytes, target.memory.get()); }
  void download(const Buffer& source, void* target) override { copy(source.memory.get(), source.bytes, target); }

  std::unique_ptr<Queue> makeQueue(int threads) override { return std::make_unique<ThreadPool>(threads); }
  Queue& sharedQueue(int threads) override { return sharedThreadPool(threads); }

 private:
  static void copy(const void* source, std::int64_t bytes, void* target) {
    std::copy_n(static_cast<const std::byte*>(source), bytes, static_cast<std::byte*>(target));
  }
};

}  // namespace
}  // namespace cpu

Device& hostDevice() {
  static cpu::Cpu device;
  return device;
}

}  // namespace lamina::detail
