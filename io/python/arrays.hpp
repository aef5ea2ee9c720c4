// Tensors and NumPy's arrays share their numbers. Text is copied.
#pragma once

#include <lamina/core/tensor.hpp>

#include <nanobind/nanobind.h>

namespace lamina::python {

/// From a contiguous array of one of lamina's dtypes, which must outlive the tensor, or from a shape and a list of
/// bytes.
Tensor tensorOver(nanobind::handle array);

/// The other way round. The array keeps the tensor alive.
nanobind::object arrayOver(const Tensor& tensor);

}  // namespace lamina::python
