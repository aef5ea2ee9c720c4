// Tensor operations. On tensors that hold values they run at once; inside a layer's `forward` they are traced.
#pragma once

#include <lamina/core/ops/activation.hpp>
#include <lamina/core/ops/conv_gradients.hpp>
#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/ops/fourier.hpp>
#include <lamina/core/ops/indexing.hpp>
#include <lamina/core/ops/layout.hpp>
#include <lamina/core/ops/linear.hpp>
#include <lamina/core/ops/neural.hpp>
#include <lamina/core/ops/pad.hpp>
#include <lamina/core/ops/random.hpp>
#include <lamina/core/ops/reduction.hpp>
#include <lamina/core/ops/resample.hpp>
#include <lamina/core/ops/scan.hpp>
#include <lamina/core/ops/scatter.hpp>
