#include "backends/cuda/gpu.hpp"

#include "backends/cuda/program.hpp"
#include "backends/cuda/transfers.hpp"
#include "core/compact.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "ops/composites.hpp"

namespace lamina::detail::cuda {

Gpu::Lease::Lease(Gpu& gpu) : gpu_(&gpu) {
  {
    const std::scoped_lock lock(gpu.mutex_);
    if (!gpu.idleStreams_.empty()) stream_.splice(stream_.end(), gpu.idleStreams_, gpu.idleStreams_.begin());
  }
  if (stream_.empty()) stream_.push_back(gpu.driver().makeStream());
}

Gpu::Lease::~Lease() {
  try {
    // An error may have cut the call short, and its buffers are about to be freed.
    if (std::uncaught_exceptions() > exceptionsBefore_) stream().finish();
  } catch (const Error&) {
    return;  // the stream is of no more use
  }
  const std::scoped_lock lock(gpu_->mutex_);
  gpu_->idleStreams_.splice(gpu_->idleStreams_.begin(), stream_);
}

std::shared_ptr<const void> Gpu::hold(const Tensor& constant) {
  return constants_.findOrMake({TensorAccess::storageId(constant), constant.dtype()},
                               [&] { return viewOn(*this, expanded(constant)).memory; });
}

bool Gpu::supports(const Op& op, std::span<const TensorType> operands) const {
  return std::holds_alternative<op::Random>(op) ? operands.size() < Memory::capacity : !isComposite(op);
}

std::shared_ptr<const Program> Gpu::compile(Graph graph, const ProgramOptions& options) {
  return makeProgram(*this, std::move(graph), options);
}

Tensors Gpu::evaluate(const Op& op, const Tensors& operands, std::span<const TensorType> types) {
  const std::shared_ptr<const Program> program = compile(graphOf(op, typesOf(operands), types), {});
  return runOnce(*this, *program, operands, allocate(program->workspaceBytes(), "an op's workspace"), queue_);
}

Buffer Gpu::allocate(std::int64_t bytes, std::string_view purpose) {
  checkMemoryBudget(bytes, purpose);
  std::shared_ptr<void> memory = driver_->allocate(std::max(bytes, bufferAlignment));
  if (!memory) {
    fail<ValueError>("the GPU has not enough memory for {}: it needs {} bytes, and {} are free", purpose, bytes,
                     driver_->freeBytes());
  }
  return {std::move(memory), bytes};
}

void Gpu::upload(const void* source, const Buffer& target) {
  copyToGpu(Lease(*this).stream(), source, addressOf(target), target.bytes);
}

void Gpu::download(const Buffer& source, void* target) {
  copyToHost(Lease(*this).stream(), addressOf(source), target, source.bytes);
}

}  // namespace lamina::detail::cuda
