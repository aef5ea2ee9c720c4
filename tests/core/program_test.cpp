// What any device's programs promise, and the verifier.
#include "core/generators.hpp"
#include "core/memory.hpp"
#include "core/promotion.hpp"
#include "core/tensor_access.hpp"
#include "core/twins.hpp"
#include "passes/verify.hpp"
#include "runtime/device.hpp"
#include "support/test_gpu.hpp"

namespace lamina::test {
namespace {

using namespace detail;

/// A program in which each of the first outputs overwrites the input of its number.
class InPlace {
 public:
  InPlace(DeviceType type, const Function& function, const Tensors& operands, std::size_t overwritten,
          bool isAllOrNothing = false)
      : device_(&deviceOf(type)) {
    Trace trace;
    Tensors traced;
    for (const Tensor& operand : operands) {
      traced.push_back(trace.input(operand.type()));
      inputs_.push_back(allocateOn(*device_, byteCount(operand.type()), "a test"));
      device_->upload(TensorAccess::data(operand), inputs_.back());
    }
    ProgramOptions options{.isAllOrNothing = isAllOrNothing};
    for (std::size_t index = 0; index < overwritten; ++index) options.overwrites.emplace(index, index);
    program_ = compile(*device_, trace, function(traced), options);
    for (const TensorType& output : program_->outputTypes()) {
      const std::size_t index = outputs_.size();
      outputs_.push_back(index < overwritten ? inputs_[index] : allocateOn(*device_, byteCount(output), "a test"));
    }
  }

  std::int64_t workspaceBytes() const { return program_->workspaceBytes(); }

  void run() const {
    const Buffer workspace = allocateOn(*device_, workspaceBytes(), "a test");
    program_->bind(inputs_, outputs_, workspace)->run(sharedQueue(*device_, 2), nullptr);
  }

  Tensors outputs() const {
    Tensors values;
    for (const TensorType& type : program_->outputTypes())
      values.push_back(copyOf(*device_, outputs_[values.size()], type));
    return values;
  }

 private:
  Device* device_;
  std::shared_ptr<const Program> program_;
  Buffers inputs_;
  Buffers outputs_;
};

/// Of square matrices. Its results may be its operands themselves, or one another.
Function anyProgram(int operands, int results) {
  const std::vector<int> choices = anyAmounts(3 * pick(0, 8) + results, 0, 1000);
  return [=](Tensors values) {
    auto choice = choices.begin();
    const auto any = [&] { return values[*choice++ % values.size()]; };
    while (choices.end() - choice > results) {
      const Tensor a = any();
      const Tensor b = any();
      switch (*choice++ % 6) {
        case 0: values.push_back(ops::tanh(a + b)); break;
        case 1: values.push_back(ops::matmul(a, b) * 0.1F); break;
        case 2: values.push_back(ops::flip(a, 0) * b); break;
        case 3: values.push_back(ops::softmax(a)); break;
        case 4: values.push_back(ops::updateSlice(a, operands - 1, ops::slice(b, {{0, 1}}))); break;
        default: values.push_back(ops::moveAxis(a, 0, 1));
      }
    }
    Tensors outputs;
    while (choice != choices.end()) outputs.push_back(any());
    return outputs;
  };
}

TEST_CASE("writing outputs over inputs changes no result, whatever reads what") {
  const TestGpu gpu;
  forAll(150, [] {
    const int side = pick(3, 20);
    Tensors operands(pick(1, 3));
    for (Tensor& operand : operands) operand = anyValues({side, side});
    const Function function =
        anyProgram(static_cast<int>(operands.size()), static_cast<int>(operands.size()) + pick(0, 1));
    const InPlace program(oneOf({DeviceType::Cpu, DeviceType::Cuda}), function, operands, operands.size(),
                          pick(0, 1) == 0);
    program.run();
    return difference(program.outputs(), function(operands));
  });
}

TEST_CASE("an update of a slice in place needs no copy of the rest") {
  const Function append = [](const Tensors& in) { return Tensors{ops::updateSlice(in[0], in[1], in[2]), in[1] + 1}; };
  const InPlace program(DeviceType::Cpu, append,
                        {Tensor::zeros({1000, 2}), Tensor::of<std::int32_t>({}, {1}), ramp({1, 2})}, 2);
  CHECK(program.workspaceBytes() < 1000);
  program.run();
  program.run();
  CHECK(ops::slice(program.outputs()[0], {{0, 4}}).toVector() == std::vector<float>{0, 0, 1, 2, 1, 2, 0, 0});
  CHECK(program.outputs()[1].toVector<std::int32_t>() == std::vector{3});
}

TEST_CASE("a program that is all or nothing leaves its inputs alone when a late op throws") {
  const Function function = [](const Tensors& in) {
    const Tensor next = in[0] + 1;
    return Tensors{next, ops::take(next, in[1])};
  };
  const TestGpu gpu;
  for (const DeviceType device : {DeviceType::Cpu, DeviceType::Cuda}) {
    const InPlace program(device, function, {ramp({3}), Tensor::of<std::int32_t>({1}, {7})}, 1, true);
    CHECK_THROWS_AS(program.run(), ValueError);
    CHECK(program.outputs()[0].toVector() == std::vector<float>{1, 2, 3});
  }
}

TEST_CASE("slices may start at an index that is known only as they run") {
  const Tensor x = ramp({2, 4});
  CHECK(ops::sliceFrom(x, 1, 2, -1).toVector() == std::vector<float>{2, 3, 6, 7});
  CHECK(ops::updateSlice(x, 2, Tensor::zeros({2, 2}), 1).toVector() == std::vector<float>{1, 2, 0, 0, 5, 6, 0, 0});
  for (const int start : {-1, 3}) {
    CHECK_THROWS_AS(ops::sliceFrom(x, start, 2, 1), ValueError);
    CHECK_THROWS_AS(ops::updateSlice(x, start, Tensor::zeros({2, 2}), 1), ValueError);
  }
  CHECK_THROWS_AS(ops::updateSlice(x, 0, Tensor::zeros({3, 2}), 1), ShapeError);

  const auto patch = [](const Tensors& in) { return Tensors{ops::updateSlice(in[0], 1, ops::sliceFrom(in[1], 2, 2))}; };
  const Tensors gradients = vjp(patch, {ramp({4}), ramp({4})}, {ramp({4})}).gradients;
  CHECK(gradients[0].toVector() == std::vector<float>{1, 0, 0, 4});
  CHECK(gradients[1].toVector() == std::vector<float>{0, 0, 2, 3});

  forAll(30, [] {
    const Tensor whole = anyNumbers(anyShape(1, 3));
    const int axis = pick(0, whole.rank() - 1);
    const auto length = static_cast<int>(whole.shape()[axis].value());
    const int size = pick(1, length);
    const Function move = [=](const Tensors& in) {
      return Tensors{ops::updateSlice(in[0], in[1], ops::sliceFrom(in[0], in[2], size, axis), axis)};
    };
    const auto anyStart = [&] { return Tensor::of<std::int32_t>({}, {pick(0, length - size)}); };
    return compareWithTwins(move, {whole, anyStart(), anyStart()}, pick(0, 2));
  });
}

TEST_CASE("a scan carries integers and booleans beside floats, and its gradient passes them by") {
  const auto step = [](const ScanValues& before) {
    const Tensor& position = before.carries[1];
    const Tensor item = ops::expandDims(ops::where(before.carries[2], before.items[0], -before.items[0]), 0);
    return ScanValues{
        {ops::updateSlice(before.carries[0], position, item), position + 2, ops::logicalNot(before.carries[2])},
        {position}};
  };
  const auto spread = [&](const Tensor& items) {
    return ops::scan(step,
                     {{Tensor::zeros({5}), Tensor::of<std::int32_t>({}, {0}), Tensor::of<bool>({}, {true})}, {items}});
  };
  const ScanValues end = spread(ramp({3}));
  CHECK(end.carries[0].toVector() == std::vector<float>{1, 0, -2, 0, 3});
  CHECK(end.carries[1].toVector<std::int32_t>() == std::vector{6});
  CHECK(end.items[0].toVector<std::int32_t>() == std::vector{0, 2, 4});
  const auto filled = [&](const Tensors& in) { return Tensors{spread(in[0]).carries[0]}; };
  CHECK(vjp(filled, {ramp({3})}, {ramp({5})}).gradients[0].toVector() == std::vector<float>{1, -3, 5});
}

TEST_CASE("two dtypes are promoted as in Keras") {
  using enum DType;
  CHECK((promote(Bool, Bool) == Bool));
  CHECK((promote(Bool, Int32) == Int32));
  CHECK((promote(Int64, Int32) == Int64));
  CHECK((promote(Int64, Float32) == Float32));
  CHECK_THROWS_AS(promote(String, Float32), ValueError);
}

TEST_CASE("the verifier finds what a faulty pass would leave") {
  const auto faultOf = [](const Node& node) {
    Graph graph;
    graph.add({op::Input{}, {}, {{2, 3}}});
    graph.add({op::Input{}, {}, {{2, 3}, DType::Int32}});
    graph.setOutputs(std::vector{graph.add(node)});
    return findFault(graph);
  };
  CHECK(faultOf({op::Binary{}, {0, 0}, {{2, 3}}}) == "");
  CHECK(faultOf({op::Binary{}, {0, 1}, {{2, 3}}}) != "");
  CHECK(faultOf({op::Binary{}, {0, 0}, {{3, 2}}}) != "");
  CHECK(faultOf({op::Binary{}, {0}, {{2, 3}}}) != "");
  CHECK(faultOf({op::Binary{}, {0, 2}, {{2, 3}}}) != "");
  CHECK(faultOf({op::Reshape{{7}}, {0}, {{7}}}) != "");
  CHECK(faultOf({op::MatMul{}, {0, 0}, {{2, 3}}}) != "");
  CHECK(faultOf({op::Softmax{}, {0}, {{2, 1}}}) != "");
  CHECK(faultOf({op::Result{1}, {0}, {{2, 3}}}) != "");
}

}  // namespace
}  // namespace lamina::test
