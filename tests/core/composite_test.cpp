// The kernels that run a composite whole, against its definition.
#include "core/attention.hpp"
#include "core/generators.hpp"
#include "core/normalization.hpp"
#include "core/twins.hpp"
#include "runtime/device.hpp"

namespace lamina::test {
namespace {

using namespace detail;

/// With the CPU's kernels for plain ops, since the twins would take too long.
Tensors runDefinitions(const Function& function, const Tensors& operands) {
  Device& device = hostDevice();
  const auto program = device.compile(definitionOf(function, operands, operands.size()), {.passes = Passes::none()});
  return runOnce(device, *program, operands, allocateOn(device, program->workspaceBytes(), "a test"),
                 sharedQueue(device, 1));
}

/// Operands: the queries, the keys, the values, a cotangent, the key of the draws, and the masks.
struct AnyAttention {
  explicit AnyAttention(int mostSteps, bool isOneStep = false) {
    const int batch = pick(1, 2);
    const int keyHeads = pick(1, 2);
    const int heads = keyHeads * pick(1, 2);
    const int queries = isOneStep ? 1 : pick(1, mostSteps);
    const int keys = pick(0, 1) == 0 ? queries : pick(1, mostSteps);
    const int features = isOneStep ? pick(14, 70) : pick(1, 20);
    const int valueFeatures = isOneStep ? features : pick(1, 20);
    operands = {anyValues({batch, queries, heads, features}), anyValues({batch, keys, keyHeads, features}),
                anyValues({batch, keys, keyHeads, valueFeatures}), anyValues({batch, queries, heads, valueFeatures}),
                Tensor::of<std::int64_t>({2}, {pick(0, 99), 3})};
    for (int masks = pick(0, 2); masks > 0; --masks) {
      operands.push_back(ops::less(anyValues(thinned({batch, heads, queries, keys})), 0.6F));
    }
    using enum Visibility::Hiding;
    visibility = {oneOf({Replace, ReplaceAndZero, Lower}), !isOneStep && pick(0, 1) == 0};
    if (!isOneStep && pick(0, 2) == 0) visibility.window = pick(1, mostSteps / 2);
  }

  Tensors operator()(const Tensors& in) const {
    const auto attending = [&](const Tensors& x) {
      return Tensors{attend(x[0], x[1], x[2], {visibility, {in.begin() + 5, in.end()}, dropout, {in[4]}})};
    };
    auto [outputs, gradients] = vjp(attending, {in[0], in[1], in[2]}, {in[3]});
    // A gradient may be zeros but for rounding, which has no scale of its own to be compared at.
    for (Tensor& gradient : gradients) gradient = gradient + 1;
    gradients.push_back(outputs[0]);
    return gradients;
  }

  Tensors operands;
  Visibility visibility;
  float dropout = oneOf({0.0F, 0.0F, 0.25F});
};

std::string compareWithDefinition(const AnyAttention& attention) {
  const Tensors expected = runDefinitions(attention, attention.operands);
  return onEachTarget([&, threads = pick(1, 3)] {
    return difference(runCompiled(attention, attention.operands, attention.operands.size(), {}, threads), expected,
                      3e-5);
  });
}

TEST_CASE("attention and its gradients match their definition, in one block or in many") {
  forAll(40, [] { return compareWithDefinition(AnyAttention(12)); });
  forAll(60, [] { return compareWithDefinition(AnyAttention(40, true)); });
  forAll(isSanitized ? 2 : 10, [] { return compareWithDefinition(AnyAttention(700)); });
}

TEST_CASE("attention on a GPU matches the CPU's, and drops the same shares") {
  forAll(20, [] {
    const AnyAttention attention(12);
    const auto on = [&](DeviceType device) {
      return runCompiled(attention, attention.operands, attention.operands.size(), {}, 1, device);
    };
    return difference(on(DeviceType::Cuda), on(DeviceType::Cpu), 3e-5);
  });
}

TEST_CASE("attention needs memory in proportion to its length, forwards and backwards") {
  const auto workspaceFor = [](int steps) {
    Trace trace;
    const Tensor x = trace.input({{1, steps, 2, 16}});
    const auto attending = [](const Tensors& in) { return Tensors{attend(in[0], in[0], in[0], {{.isCausal = true}})}; };
    return compile(hostDevice(), trace, vjp(attending, {x}, {x}).gradients)->workspaceBytes();
  };
  CHECK(workspaceFor(32000) <= 8 * workspaceFor(4000));
}

TEST_CASE("a normalization gives its moments too") {
  const Tensor x({2, 2}, {1, 3, 2, 10});
  const Normalized result = normalize(x, {.axes = {1}, .scale = Tensor({2}, {2, 3}), .shift = Tensor::full({}, 1)});
  CHECK_CLOSE(result.values, Tensor({2, 2}, {-1, 4, -1, 4}));
  CHECK_CLOSE(result.mean, Tensor({2, 1}, {2, 6}));
  CHECK_CLOSE(result.variance, Tensor({2, 1}, {1, 16}));
}

}  // namespace
}  // namespace lamina::test
