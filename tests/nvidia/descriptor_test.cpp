// Has NVIDIA's own libraries read back what lamina describes to them, which they do without a GPU.
#include "backends/cuda/nvidia/convolution.hpp"
#include "backends/cuda/nvidia/product.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

using namespace detail::cuda;
using Ints = std::vector<int>;

/// The sizes, and then the strides.
std::pair<Ints, Ints> readBack(cudnnTensorDescriptor_t tensor) {
  Ints sizes(5);
  Ints strides(5);
  cudnnDataType_t type{};
  int rank = 0;
  check(cudnnGetTensorNdDescriptor(tensor, 5, &type, &rank, sizes.data(), strides.data()), "testing");
  sizes.resize(rank);
  strides.resize(rank);
  return {sizes, strides};
}

TEST_CASE("cuDNN finds the channels last") {
  const ConvolutionDescriptors flat({.windows = {2, {{{}, {5, 5}, {7, 7}}}}, .channels = 3, .filters = 4});
  CHECK(readBack(flat.input) == std::pair(Ints{2, 3, 5, 7}, Ints{105, 1, 21, 3}));
  const ConvolutionDescriptors deep({.windows = {2, {{{6, 6}, {5, 5}, {7, 7}}}}, .channels = 3, .filters = 4});
  CHECK(readBack(deep.output) == std::pair(Ints{2, 4, 6, 5, 7}, Ints{840, 1, 140, 28, 4}));
}

TEST_CASE("cuDNN works out the same output for any window, and rounds only if it may") {
  forAll(200, [] {
    const int groups = pick(1, 3);
    kernels::Convolution convolution{.windows = {pick(1, 3)},
                                     .channels = std::int64_t{groups} * pick(1, 4),
                                     .filters = std::int64_t{groups} * pick(1, 4),
                                     .groups = groups,
                                     .mayRound = pick(0, 1) == 0};
    for (kernels::Windows::Axis& axis : std::span(convolution.windows.axes).last(pick(1, 3))) {
      axis = {.size = pick(1, 4), .stride = pick(1, 3), .dilation = pick(1, 3), .padding = pick(0, 5)};
      const int extent = (axis.size - 1) * axis.dilation + 1;
      axis.input = std::max(1, extent - 2 * axis.padding) + pick(0, 9);
      axis.output = (axis.input + 2 * std::int64_t{axis.padding} - extent) / axis.stride + 1;
    }
    const ConvolutionDescriptors described(convolution);
    const Ints ours = readBack(described.output).first;
    Ints theirs(ours.size());
    check(cudnnGetConvolutionNdForwardOutputDim(described.window, described.input, described.weights,
                                                static_cast<int>(theirs.size()), theirs.data()),
          "testing");
    cudnnMathType_t math{};
    check(cudnnGetConvolutionMathType(described.window, &math), "testing");
    if ((math == CUDNN_FMA_MATH) == convolution.mayRound) return std::string("it has the wrong arithmetic");
    return ours == theirs ? "" : fmt::format("cuDNN gives {}, not {}", theirs, ours);
  });
}

TEST_CASE("a convolution is described up to cuDNN's limit") {
  const auto ofWidth = [](std::int64_t width) {
    return kernels::Convolution{.windows = {1, {{{}, {}, {width, width}}}}, .channels = 1, .filters = 1};
  };
  constexpr std::int64_t limit = std::int64_t{1} << 31;
  CHECK_FALSE(ConvolutionDescriptors::canDescribe(ofWidth(limit)));
  REQUIRE(ConvolutionDescriptors::canDescribe(ofWidth(limit - 1)));
  CHECK_NOTHROW(ConvolutionDescriptors(ofWidth(limit - 1)));
}

TEST_CASE("cuBLASLt takes each attribute of a product, in float32") {
  const ProductDescriptors described({.left = {5, 3, 15, true}, .right = {5, 4, 0}, .result = {3, 4, 12}, .batch = 2});
  const auto read = []<class T>(auto get, const auto& object, auto attribute, T value) {
    std::size_t written = 0;
    check(get(object, attribute, &value, sizeof value, &written), "testing");
    return value;
  };
  const auto ofOperation = [&](auto attribute) {
    return read(cublasLtMatmulDescGetAttribute, described.operation, attribute, 0);
  };
  CHECK(ofOperation(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) == CUBLAS_COMPUTE_32F);
  CHECK(ofOperation(CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T);
  CHECK(ofOperation(CUBLASLT_MATMUL_DESC_TRANSB) == CUBLAS_OP_N);
  const auto ofLeft = [&](auto attribute, auto zero) {
    return read(cublasLtMatrixLayoutGetAttribute, described.left, attribute, zero);
  };
  CHECK(ofLeft(CUBLASLT_MATRIX_LAYOUT_ORDER, -1) == CUBLASLT_ORDER_COL);
  CHECK(ofLeft(CUBLASLT_MATRIX_LAYOUT_LD, std::int64_t{}) == 5);
  CHECK(ofLeft(CUBLASLT_MATRIX_LAYOUT_COLS, std::uint64_t{}) == 3);
  CHECK(ofLeft(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 0) == 2);
  CHECK(ofLeft(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, std::int64_t{}) == 15);
  const auto limit = [&](auto attribute) {
    return read(cublasLtMatmulPreferenceGetAttribute, described.limits, attribute, 0U);
  };
  CHECK(limit(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES) == 4);
  CHECK(limit(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES) == 64);
  CHECK(limit(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES) == 16);
}

}  // namespace
}  // namespace lamina::test
