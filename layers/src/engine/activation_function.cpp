#include <lamina/layers/activation_function.hpp>

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"

#include <map>

namespace lamina {
namespace {

using Function = Tensor (*)(const Tensor&);

const std::map<std::string_view, Function>& functions() {
  static const std::map<std::string_view, Function> table{
      {"celu", [](const Tensor& x) { return ops::celu(x); }},
      {"elu", [](const Tensor& x) { return ops::elu(x); }},
      {"exponential", ops::exp},
      {"gelu", [](const Tensor& x) { return ops::gelu(x, false); }},
      {"gelu_approximate", [](const Tensor& x) { return ops::gelu(x, true); }},
      {"glu", [](const Tensor& x) { return ops::glu(x); }},
      {"hard_shrink", [](const Tensor& x) { return ops::hardShrink(x); }},
      {"hard_sigmoid", [](const Tensor& x) { return ops::hardSigmoid(x); }},
      {"hard_sigmoid_keras2", [](const Tensor& x) { return ops::hardSigmoid(x, 0.2F); }},
      {"hard_silu", ops::hardSilu},
      {"hard_swish", ops::hardSilu},
      {"hard_tanh", ops::hardTanh},
      {"leaky_relu", [](const Tensor& x) { return ops::leakyRelu(x); }},
      {"linear", nullptr},
      {"log_sigmoid", ops::logSigmoid},
      {"log_softmax", [](const Tensor& x) { return ops::logSoftmax(x); }},
      {"mish", ops::mish},
      {"relu", ops::relu},
      {"relu6", ops::relu6},
      {"selu", ops::selu},
      {"sigmoid", ops::sigmoid},
      {"silu", ops::silu},
      {"soft_shrink", [](const Tensor& x) { return ops::softShrink(x); }},
      {"softmax", [](const Tensor& x) { return ops::softmax(x); }},
      {"softplus", ops::softplus},
      {"softsign", ops::softsign},
      {"sparse_plus", ops::sparsePlus},
      {"sparse_sigmoid", ops::sparseSigmoid},
      {"sparsemax", [](const Tensor& x) { return ops::sparsemax(x); }},
      {"squareplus", [](const Tensor& x) { return ops::squareplus(x); }},
      {"swish", ops::silu},
      {"tanh", ops::tanh},
      {"tanh_shrink", ops::tanhShrink},
  };
  return table;
}

Function find(const std::string& name) {
  const auto found = functions().find(name);
  if (found == functions().end()) {
    std::vector<std::string_view> names;
    for (const auto& entry : functions()) names.push_back(entry.first);
    detail::fail<ValueError>("there is no activation named {}. The names are {}", detail::quote(name),
                             fmt::join(names, ", "));
  }
  return found->second;
}

}  // namespace

ActivationFunction::ActivationFunction(const std::string& name) : name_(name), function_(find(name)) {}

void ActivationFunction::build(std::string name, Builder& builder) const {
  if (layer_) builder.addLayer(std::move(name), *layer_);
}

Tensor ActivationFunction::operator()(const Tensor& x, Context& context) const {
  if (layer_) return context.call(*layer_, x);
  return function_ != nullptr ? function_(x) : x;
}

}  // namespace lamina
