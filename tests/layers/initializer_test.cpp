#include "support/support.hpp"

#include <cmath>

namespace lamina::test {
namespace {

using namespace initializers;

float scalar(const Tensor& tensor) { return tensor.values()[0]; }

TEST_CASE("random initializers have Keras' means, deviations and limits") {
  struct Row {
    Initializer initializer;
    double mean;
    double variance;
    double limit;  // in deviations
  };
  // The fan in is 3 * 50, and the fan out is 3 * 250.
  const Shape shape{3, 50, 250};
  const double uniform = std::sqrt(3);
  const double truncated = 2 / 0.879626;
  const std::vector<Row> rows{
      {RandomNormal({.mean = 1, .stddev = 2}), 1, 4, 6},
      {TruncatedNormal(), 0, std::pow(0.05 * 0.879626, 2), truncated},
      {RandomUniform({.minval = 1, .maxval = 7}), 4, 3, uniform},
      {GlorotUniform(), 0, 1.0 / 450, uniform},
      {GlorotNormal(), 0, 1.0 / 450, truncated},
      {HeUniform(), 0, 2.0 / 150, uniform},
      {HeNormal(), 0, 2.0 / 150, truncated},
      {LecunUniform(), 0, 1.0 / 150, uniform},
      {LecunNormal(), 0, 1.0 / 150, truncated},
      {VarianceScaling({.scale = 3, .mode = "fan_out", .distribution = "untruncated_normal"}), 0, 3.0 / 750, 6},
  };
  for (const Row& row : rows) {
    INFO(row.initializer.className());
    const Tensor standard = (row.initializer(shape, 1) - row.mean) / std::sqrt(row.variance);
    CHECK(std::abs(scalar(ops::mean(standard))) < 0.02);
    CHECK(std::abs(scalar(ops::mean(ops::square(standard))) - 1) < 0.03);
    CHECK(scalar(ops::max(ops::abs(standard))) < row.limit * 1.001);
    CHECK(scalar(ops::max(ops::abs(standard))) > row.limit * 0.6);
  }
}

TEST_CASE("attention's kernels start with the deviation of a Dense layer as wide") {
  const MultiHeadAttention attention(8, 16);
  attention.build({Shape{1, 2, 128}, Shape{1, 2, 128}});
  for (const char* name : {"query_dense/kernel", "output_dense/kernel"}) {
    const float deviation = std::sqrt(scalar(ops::mean(ops::square(attention.weights().at(name)))));
    CHECK(deviation * std::sqrt((128 + 8 * 16) / 2.0) == doctest::Approx(1).epsilon(0.02));
  }
}

TEST_CASE("fixed initializers") {
  CHECK_CLOSE(Zeros()({2}), Tensor({2}, {0, 0}));
  CHECK_CLOSE(Ones()({2}), Tensor({2}, {1, 1}));
  CHECK_CLOSE(Constant(3)({2}), Tensor({2}, {3, 3}));
  CHECK_CLOSE(initializers::Identity(2)({2, 3}), Tensor({2, 3}, {2, 0, 0, 0, 2, 0}));
  // A periodic Hann window of four points is 0, 1/2, 1, 1/2, and sums to 2.
  CHECK_CLOSE(STFT({.scaling = "spectrum", .periodic = true})({4, 1, 3}),
              Tensor({4, 1, 3}, {0, 0, 0, 0.25F, 0, -0.25F, 0.5F, -0.5F, 0.5F, 0.25F, 0, -0.25F}));
  CHECK_CLOSE(STFT({.side = "imag", .window = {}})({2, 1, 3}), Tensor({2, 1, 3}, {0, 0, 0, 0, -1, 0}));
}

TEST_CASE("an orthogonal matrix times its transpose is the identity") {
  const Tensor wide = Orthogonal({.gain = 2})({5, 9});
  CHECK_CLOSE(ops::matmul(wide, ops::transpose(wide, {1, 0})), initializers::Identity(4)({5, 5}));
  const Tensor tall = ops::reshape(Orthogonal()({3, 4, 5}), {12, 5});
  CHECK_CLOSE(ops::matmul(ops::transpose(tall, {1, 0}), tall), initializers::Identity()({5, 5}));
}

TEST_CASE("seeds repeat weights, in whatever order they are read") {
  const auto kernels = [](bool backwards) {
    setRandomSeed(4);
    const Dense a(3);
    const Dense b(3);
    b(a(Input({3})));
    if (backwards) b.weights();
    return std::vector{a.weights().at("kernel").toVector(), b.weights().at("kernel").toVector()};
  };
  const auto first = kernels(false);
  CHECK(first == kernels(true));
  CHECK(first[0] != first[1]);
  CHECK(HeNormal({.seed = 1})({4}).toVector() == HeNormal({.seed = 1})({4}).toVector());
  CHECK(HeNormal()({4}).toVector() != HeNormal()({4}).toVector());
}

}  // namespace
}  // namespace lamina::test
