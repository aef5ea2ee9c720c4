#include "support/test_gpu.hpp"

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "ops/composites.hpp"
#include "runtime/device.hpp"
#include "runtime/schedule.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

namespace lamina::test {
namespace {

using namespace detail;

/// From an address to its handle, and back. No 64-bit system maps anything for a program where this bit is set.
std::byte* overTheWall(void* address) {
  return std::bit_cast<std::byte*>(std::bit_cast<std::uintptr_t>(address) ^ (std::uintptr_t{1} << 55U));
}

std::span<std::byte> inside(const Buffer& buffer) {
  return {overTheWall(buffer.memory.get()), static_cast<std::size_t>(buffer.bytes)};
}

class WalledProgram final : public Program {
 public:
  WalledProgram(Graph graph, const ProgramOptions& options)
      : Program(graph), graph_(std::move(graph)), schedule_(schedule(graph_, options, [this](NodeId id) {
          return graph_[id].as<op::Put>() != nullptr ? Needs{.overwritableOperands = {0}} : Needs{};
        })) {}

  std::int64_t workspaceBytes() const override { return schedule_.workspaceBytes; }
  std::int64_t ownBytes() const override { return 0; }

  std::unique_ptr<Binding> bind(const Buffers& inputs, const Buffers& outputs, const Buffer& workspace) const override {
    return std::make_unique<Bound>(*this, inputs, outputs, workspace);
  }

 private:
  struct Bound final : Binding {
    Bound(const WalledProgram& owner, Buffers in, Buffers out, Buffer between)
        : program(&owner), inputs(std::move(in)), outputs(std::move(out)), workspace(std::move(between)) {}

    void run(Queue& /*queue*/, std::vector<StepProfile>* /*profile*/) override {
      std::ranges::fill(inside(workspace).first(program->workspaceBytes()), std::byte{0xFF});
      for (const Task& task : program->schedule_.tasks) {
        if (task.copiedBytes) {
          write(task.results[0], read(task.operands[0], program->graph_[task.node].type));
          continue;
        }
        const Node& node = program->graph_[task.node];
        Tensors operands;
        for (const TensorType& type : program->graph_.typesOf(node.operands)) {
          operands.push_back(read(task.operands[operands.size()], type));
        }
        const Tensors results = hostDevice().evaluate(node.op, operands, node.types());
        for (std::size_t index = 0; index < results.size(); ++index) write(task.results[index], results[index]);
      }
    }

    std::span<std::byte> at(const Place& place, const TensorType& type) const {
      const bool isBetween = place.kind == Place::Kind::Workspace;
      const Buffer& buffer = isBetween ? workspace : (place.kind == Place::Kind::Input ? inputs : outputs).at(place.at);
      const std::int64_t offset = isBetween ? place.at : 0;
      if (offset + byteCount(type) > buffer.bytes) throw std::logic_error("a value does not fit in its buffer");
      return inside(buffer).subspan(offset, byteCount(type));
    }

    Tensor read(const Place& place, const TensorType& type) const {
      if (place.kind == Place::Kind::Constant) {
        return TensorAccess::reshaped(*program->graph_.constant(static_cast<NodeId>(place.at)), type.shape);
      }
      std::shared_ptr<void> copy = allocate(byteCount(type), "an operand");
      std::ranges::copy(at(place, type), static_cast<std::byte*>(copy.get()));
      return TensorAccess::adopt(type, std::move(copy));
    }

    void write(const Place& place, const Tensor& value) const {
      const std::span<std::byte> target = at(place, value.type());
      std::copy_n(static_cast<const std::byte*>(TensorAccess::data(value)), target.size(), target.data());
    }

    const WalledProgram* program;
    Buffers inputs;
    Buffers outputs;
    Buffer workspace;
  };

  Graph graph_;
  Schedule schedule_;
};

struct Walled final : Device {
  DeviceType type() const override { return DeviceType::Cuda; }
  bool supports(const Op& op, std::span<const TensorType> /*operands*/) const override { return !isComposite(op); }

  std::shared_ptr<const Program> compile(Graph graph, const ProgramOptions& options) override {
    ++compilations;
    return std::make_shared<const WalledProgram>(std::move(graph), options);
  }

  Tensors evaluate(const Op& op, const Tensors& operands, std::span<const TensorType> types) override {
    return hostDevice().evaluate(op, operands, types);
  }

  Buffer allocate(std::int64_t bytes, std::string_view purpose) override {
    const std::shared_ptr<void> memory = detail::allocate(bytes, purpose);
    std::fill_n(static_cast<std::byte*>(memory.get()), bytes, std::byte{0xFF});  // NaNs
    return {{memory, overTheWall(memory.get())}, bytes};
  }

  bool sharesHostMemory() const override { return false; }

  void upload(const void* source, const Buffer& target) override {
    std::copy_n(static_cast<const std::byte*>(source), target.bytes, inside(target).data());
  }

  void download(const Buffer& source, void* target) override {
    downloadedBytes += source.bytes;
    std::ranges::copy(inside(source), static_cast<std::byte*>(target));
  }

  std::unique_ptr<Queue> makeQueue(int /*threads*/) override { return std::make_unique<Queue>(); }
  Queue& sharedQueue(int /*threads*/) override { return queue; }

  Queue queue;
  std::atomic<std::int64_t> compilations = 0;
  std::atomic<std::int64_t> downloadedBytes = 0;
};

/// There is only ever one, since tensors and plans may outlast a test.
Walled& walled() {
  static Walled device;
  return device;
}

}  // namespace

TestGpu::TestGpu() : earlierCompilations_(walled().compilations), earlierBytes_(walled().downloadedBytes) {
  installGpu(&walled());
}

TestGpu::~TestGpu() { installGpu(nullptr); }

std::int64_t TestGpu::compilations() const { return walled().compilations - earlierCompilations_; }
std::int64_t TestGpu::downloadedBytes() const { return walled().downloadedBytes - earlierBytes_; }

}  // namespace lamina::test
