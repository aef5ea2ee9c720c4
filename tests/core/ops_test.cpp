// What the ops mean, with values worked out by hand or by NumPy. The twins then check the kernels on other shapes.
#include "support/support.hpp"

#include <limits>

namespace lamina::test {
namespace {

Tensor row(std::vector<float> values) {
  const Shape shape{values.size()};
  return {shape, std::move(values)};
}

TEST_CASE("the five modes of padding") {
  const Tensor x = ramp({3});
  CHECK_CLOSE(ops::pad(x, {1}, {2}, {.mode = PadMode::Zero}), row({0, 1, 2, 3, 0, 0}));
  CHECK_CLOSE(ops::pad(x, {1}, {2}, {.value = -4}), row({-4, 1, 2, 3, -4, -4}));
  CHECK_CLOSE(ops::pad(x, {1}, {4}, {.mode = PadMode::Circular}), row({3, 1, 2, 3, 1, 2, 3, 1}));
  CHECK_CLOSE(ops::pad(x, {5}, {1}, {.mode = PadMode::Reflection}), row({2, 1, 2, 3, 2, 1, 2, 3, 2}));
  CHECK_CLOSE(ops::pad(x, {1}, {2}, {.mode = PadMode::Replication}), row({1, 1, 2, 3, 3, 3}));
  CHECK_CLOSE(ops::pad(ramp({1}), {2}, {1}, {.mode = PadMode::Reflection}), row({1, 1, 1, 1}));
}

TEST_CASE("padding amounts align with the last axes") {
  CHECK_CLOSE(ops::pad(ramp({2, 2}), {1}, {1, 0}), Tensor({3, 3}, {0, 1, 2, 0, 3, 4, 0, 0, 0}));
  CHECK(ops::pad(Tensor::zeros({1, 1, 1, 1, 1, 1, 1, 1}), {1, 0, 0, 0, 0, 0, 0, 2}, {}).shape() ==
        Shape{2, 1, 1, 1, 1, 1, 1, 3});
  CHECK(ops::spatial3dPadding(ramp({1, 2, 3, 4, 5}), {1, 0, 2}).shape() == Shape{1, 4, 3, 8, 5});
  CHECK(ops::spatial3dPadding(ramp({1, 2, 3, 4, 5}), {{0, 1}, {2, 3}, {0, 0}}, DataFormat::ChannelsFirst).shape() ==
        Shape{1, 2, 4, 9, 5});
}

TEST_CASE("padding that makes no sense is refused") {
  CHECK_REFUSES(ShapeError, "rank 1", ops::pad(ramp({3}), {}, {1, 1}));
  CHECK_REFUSES(ValueError, "negative", ops::pad(ramp({3}), {-1}, {}));
  CHECK_REFUSES(ValueError, "only constant", ops::pad(ramp({3}), {1}, {}, {.mode = PadMode::Circular, .value = 1}));
  CHECK_REFUSES(ShapeError, "empty", ops::pad(Tensor(), {1}, {}, {.mode = PadMode::Circular}));
  CHECK_REFUSES(ShapeError, "rank 5", ops::spatial3dPadding(ramp({1, 2, 3, 4})));
  CHECK_REFUSES(ValueError, "2 pairs", ops::spatial3dPadding(ramp({1, 1, 1, 1, 1}), {{1, 1}, {1, 1}}));
}

TEST_CASE("slices follow Python") {
  const Tensor x = ramp({6});
  CHECK_CLOSE(ops::slice(x, {{1, -1, 2}}), row({2, 4}));
  CHECK_CLOSE(ops::slice(x, {{.step = -2}}), row({6, 4, 2}));
  CHECK_CLOSE(ops::slice(x, {{-2, 99}}), row({5, 6}));
  CHECK_CLOSE(ops::slice(x, {{3, -99, -1}}), row({4, 3, 2, 1}));
  CHECK_CLOSE(ops::slice(x, {{4, 2}}), Tensor());
  CHECK_REFUSES(ValueError, "step", ops::slice(x, {{.step = 0}}));
}

TEST_CASE("rearranging") {
  const Tensor x = ramp({2, 3});
  CHECK_CLOSE(ops::transpose(x, {1, 0}), Tensor({3, 2}, {1, 4, 2, 5, 3, 6}));
  CHECK_CLOSE(ops::repeat(ramp({2, 2}), 2, 0), Tensor({4, 2}, {1, 2, 1, 2, 3, 4, 3, 4}));
  CHECK(ops::moveAxis(ramp({2, 3, 4}), -1, 0).shape() == Shape{4, 2, 3});
  CHECK(ops::reshape(x, {-1, 2}).shape() == Shape{3, 2});
  CHECK(ops::squeeze(ops::expandDims(x, -1), 2).shape() == x.shape());
  CHECK_REFUSES(ShapeError, "cannot reshape (2, 3) to (4, -1)", ops::reshape(x, {4, -1}));
  CHECK_REFUSES(ShapeError, "ordering", ops::transpose(x, {0, 0}));
  CHECK_REFUSES(ShapeError, "(2, 3) and (3, 3)", ops::concatenate({x, ramp({3, 3})}, 1));
  CHECK_REFUSES(ShapeError, "broadcast", ops::broadcastTo(x, {3}));
  CHECK_REFUSES(ShapeError, "(2, 3) and (2,)", x + ramp({2}));
}

TEST_CASE("types are promoted, and integers stay exact") {
  const Tensor large = Tensor::of<std::int64_t>({1}, {(1LL << 60U) + 1});
  CHECK((large + 1).values<std::int64_t>()[0] == (1LL << 60U) + 2);
  const Tensor ids = Tensor::of<std::int32_t>({2}, {1, 3});
  CHECK(toString((ids * 2).dtype()) == "int32");
  CHECK_CLOSE(ids / 2, row({0.5F, 1.5F}));
  CHECK_CLOSE(ops::sum(ops::greater(ramp({4}), 1.5F)), Tensor::of<std::int32_t>({}, {3}));
  constexpr std::int32_t most = std::numeric_limits<std::int32_t>::max();
  CHECK_CLOSE(ops::cast(row({-1.9F, 1e20F, NAN}), DType::Int32), Tensor::of<std::int32_t>({3}, {-1, most, 0}));
  CHECK_CLOSE(ops::notEqual(row({0, NAN}), 0), Tensor::of<bool>({2}, {false, true}));
  CHECK_REFUSES(ValueError, "strings", Tensor::of<std::string>({1}, {"a"}) + 1);
}

TEST_CASE("a long sum stays accurate") {
  CHECK_CLOSE(ops::mean(Tensor::full({1 << 24}, 0.1F)), Tensor::full({}, 0.1F));
  CHECK_CLOSE(ops::mean(Tensor::full({1 << 22, 2}, 0.1F), {0}), Tensor::full({2}, 0.1F));
}

TEST_CASE("products") {
  CHECK_CLOSE(ops::matmul(ramp({2, 3}), ramp({3})), row({14, 32}));
  CHECK_CLOSE(ops::matmul(ramp({2}), ramp({2, 3})), row({9, 12, 15}));
  CHECK_CLOSE(ops::conv(ramp({1, 3, 1}), ramp({2, 1, 1}), {.padding = Padding::Explicit, .explicitPadding = {2, 0}}),
              Tensor({1, 4, 1}, {0, 2, 5, 8}));
  CHECK_REFUSES(ShapeError, "(2, 3) and (2, 3)", ops::matmul(ramp({2, 3}), ramp({2, 3})));
  CHECK_REFUSES(ShapeError, "3 channels", ops::conv(ramp({1, 4, 3}), ramp({2, 2, 4})));
  CHECK_REFUSES(ShapeError, "window of 5 does not fit in the 4",
                ops::conv(ramp({1, 4, 1}), ramp({3, 1, 1}), {.dilationRate = 2}));
}

TEST_CASE("einsum") {
  CHECK_CLOSE(ops::einsum("ij->j", {ramp({2, 3})}), row({5, 7, 9}));
  CHECK_CLOSE(ops::einsum("i,j->ji", {ramp({2}), ramp({2}) + 2}), Tensor({2, 2}, {3, 6, 4, 8}));
  CHECK_CLOSE(ops::einsum("...i, i, ...i -> ...", {ramp({2, 2}), ramp({2}), ramp({2, 2})}), row({9, 41}));
  CHECK_REFUSES(ValueError, "'ii'", ops::einsum("ii->i", {ramp({2, 2})}));
  CHECK_REFUSES(ShapeError, "cannot sum", ops::einsum("i,i->", {ramp({2}), ramp({3})}));
}

TEST_CASE("integer division rounds down, and is defined everywhere") {
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  const Tensor left = Tensor::of<std::int64_t>({4}, {-7, 7, 7, least});
  const Tensor right = Tensor::of<std::int64_t>({4}, {2, -2, 0, -1});
  CHECK(ops::floorDivide(left, right).toVector<std::int64_t>() == std::vector<std::int64_t>{-4, -4, 0, least});
  CHECK(ops::mod(left, right).toVector<std::int64_t>() == std::vector<std::int64_t>{1, -1, 0, 0});
  CHECK_CLOSE(ops::argmax(Tensor({2, 3}, {1, 5, 5, 2, NAN, 9})), Tensor::of<std::int32_t>({2}, {1, 1}));
}

TEST_CASE("resizing with and without pixel centres") {
  const Tensor x({1, 2, 1}, {0, 4});
  CHECK_CLOSE(ops::resize(x, {4}), Tensor({1, 4, 1}, {0, 1, 3, 4}));
  CHECK_CLOSE(ops::resize(x, {4}, {.halfPixelCenters = false}), Tensor({1, 4, 1}, {0, 2, 4, 4}));
  CHECK_CLOSE(ops::resize(ramp({1, 5, 1}), {2}, {.interpolation = Interpolation::Nearest}), Tensor({1, 2, 1}, {2, 4}));
}

TEST_CASE("activations with arguments that no layer passes") {
  const Tensor x = row({-1, 0.5F, 2});
  CHECK_CLOSE(ops::gelu(x, true), row({-0.158808009F, 0.345714010F, 1.954597694F}));
  CHECK_CLOSE(ops::celu(x, 2), row({-0.786938681F, 0.5F, 2}));
  CHECK_CLOSE(ops::threshold(x, 0.5F, 9), row({9, 9, 2}));
  // Keras takes off (0.5 + (0.5 + 0) - 1) / 2.
  CHECK_CLOSE(ops::sparsemax(Tensor({3, 1}, {0, 0.5F, -3}), 0), Tensor({3, 1}, {0, 0.5F, 0}));
}

}  // namespace
}  // namespace lamina::test
