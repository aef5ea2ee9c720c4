#pragma once

#include "backends/cuda/steps/step.hpp"

namespace lamina::detail::cuda {

/// A library's routine or, where there is none, the plain kernel that it stands for.
class LibraryCall {
 public:
  LibraryCall(const Kernel& plain, std::int64_t threads, std::shared_ptr<const Routine> routine, Step& step)
      : plain_(plain),
        threads_(threads),
        routine_(std::move(routine)),
        workspace_(step.reserve(routine_ ? routine_->workspaceBytes() : 0)) {}

  bool isPlain() const { return !routine_; }

  void enqueue(const Call& call, std::byte* target, const std::vector<std::byte*>& sources) const {
    if (routine_ && routine_->enqueue(*call.stream, call.memory(target, sources), call.scratch + workspace_)) return;
    call.launch(plain_, threads_, target, sources);
  }

 private:
  Kernel plain_;
  std::int64_t threads_;
  std::shared_ptr<const Routine> routine_;
  std::int64_t workspace_;
};

}  // namespace lamina::detail::cuda
