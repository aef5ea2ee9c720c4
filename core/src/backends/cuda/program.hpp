#pragma once

#include "backends/cuda/gpu.hpp"

namespace lamina::detail::cuda {

/// Its first run on some buffers launches each kernel, and later ones replay those as one CUDA graph.
std::shared_ptr<const Program> makeProgram(Gpu& gpu, Graph graph, const ProgramOptions& options);

}  // namespace lamina::detail::cuda
