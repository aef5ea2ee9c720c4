// Keras' activation functions, with its defaults. `tanh` and `exp` are in elementwise.hpp.
#pragma once

#include <lamina/core/tensor.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina::ops {

Tensor relu(const Tensor& x);
Tensor relu6(const Tensor& x);
Tensor leakyRelu(const Tensor& x, float negativeSlope = 0.2F);
Tensor elu(const Tensor& x, float alpha = 1);
Tensor celu(const Tensor& x, float alpha = 1);
Tensor selu(const Tensor& x);
/// x times the normal distribution function, or with `approximate`, the usual tanh formula for it.
/// There is no default, as Keras has two: its activation "gelu" is exact, and `keras.ops.gelu` is approximate.
Tensor gelu(const Tensor& x, bool approximate);
Tensor silu(const Tensor& x);
Tensor mish(const Tensor& x);

Tensor sigmoid(const Tensor& x);
Tensor logSigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor softsign(const Tensor& x);
Tensor squareplus(const Tensor& x, float b = 4);
Tensor sparsePlus(const Tensor& x);
Tensor sparseSigmoid(const Tensor& x);

/// `slope * x + 0.5`, limited to [0, 1]. Keras 1 and 2 used a slope of 0.2.
Tensor hardSigmoid(const Tensor& x, float slope = 1.0F / 6);
Tensor hardSilu(const Tensor& x);
Tensor hardTanh(const Tensor& x);
Tensor hardShrink(const Tensor& x, float threshold = 0.5F);
Tensor softShrink(const Tensor& x, float threshold = 0.5F);
Tensor tanhShrink(const Tensor& x);
/// x where it exceeds `limit`, and `otherwise` elsewhere.
Tensor threshold(const Tensor& x, float limit, float otherwise);

/// The first half of an axis times the sigmoid of its second half.
Tensor glu(const Tensor& x, int axis = -1);
Tensor softmax(const Tensor& x, int axis = -1);
Tensor logSoftmax(const Tensor& x, int axis = -1);
/// As Keras 3.15 computes it. Unlike the published sparsemax, its results need not sum to 1.
Tensor sparsemax(const Tensor& x, int axis = -1);

}  // namespace lamina::ops
LAMINA_END_PUBLIC
