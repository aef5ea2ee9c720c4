#include "backends/cuda/nvidia/product.hpp"

#include "backends/cuda/nvidia/stream.hpp"
#include "core/memory.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail::cuda {
namespace {

constexpr std::string_view describing = "describing a product";

ProductDescriptors::Layout layoutOf(const kernels::Product::Matrix& matrix) {
  return {describing, cublasLtMatrixLayoutCreate, CUDA_R_32F, matrix.rows, matrix.columns, matrix.rows};
}

/// The type of the `value` must be the one that the attribute has.
template <class Set, class Object, class Attribute, class Value>
void describe(Set set, const Object& object, Attribute attribute, Value value) {
  check(set(object, attribute, &value, sizeof value), describing);
}

class CublasProduct final : public Routine {
 public:
  CublasProduct(const kernels::Product& product, cublasLtHandle_t cublas) : cublas_(cublas), descriptors_(product) {}

  /// Says whether there is one.
  bool chooseAlgorithm() {
    const auto& [operation, left, right, result, limits] = descriptors_;
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(cublas_, operation, left, right, result, result, limits, 1, &choice_, &found);
    return isSupported(status, "planning a product") && found > 0 && choice_.state == CUBLAS_STATUS_SUCCESS;
  }

  std::int64_t workspaceBytes() const override {
    return static_cast<std::int64_t>(choice_.workspaceSize + workspaceAlignment);
  }

  bool enqueue(Stream& stream, const Memory& memory, std::byte* workspace) const override {
    static constexpr float one = 1;
    static constexpr float zero = 0;  // of what the result's memory held
    const OnFirstGpu chosen;
    const auto& [operation, left, right, result, limits] = descriptors_;
    workspace += -reinterpret_cast<std::uintptr_t>(workspace) % workspaceAlignment;
    return isSupported(cublasLtMatmul(cublas_, operation, &one, memory.operand(0), left, memory.operand(1), right,
                                      &zero, memory.result(), result, memory.result(), result, &choice_.algo, workspace,
                                      choice_.workspaceSize, static_cast<NvidiaStream&>(stream).handle()),
                       "launching a product");
  }

 private:
  static constexpr std::size_t workspaceAlignment = 256;

  cublasLtHandle_t cublas_;
  ProductDescriptors descriptors_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

bool ProductDescriptors::canDescribe(const kernels::Product& product) {
  return std::in_range<std::int32_t>(
      std::max({product.batch, product.left.rows, product.left.columns, product.right.rows, product.right.columns}));
}

ProductDescriptors::ProductDescriptors(const kernels::Product& product)
    : operation(describing, cublasLtMatmulDescCreate,
                product.mayRound ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F),
      left(layoutOf(product.left)),
      right(layoutOf(product.right)),
      result(layoutOf(product.result)),
      limits(describing, cublasLtMatmulPreferenceCreate) {
  for (const auto& [attribute, matrix] :
       {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, product.left), std::pair(CUBLASLT_MATMUL_DESC_TRANSB, product.right)}) {
    describe(cublasLtMatmulDescSetAttribute, operation, attribute,
             std::int32_t{matrix.isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N});
  }
  // Each matrix of a batch is only as well aligned as its stride allows.
  const auto describeBatch = [&](const Layout& layout, std::int64_t stride,
                                 cublasLtMatmulPreferenceAttributes_t alignment) {
    describe(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
             static_cast<std::int32_t>(product.batch));
    describe(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride);
    const std::int64_t bytes = std::gcd(bufferAlignment, stride * std::int64_t{sizeof(float)});
    describe(cublasLtMatmulPreferenceSetAttribute, limits, alignment, static_cast<std::uint32_t>(bytes));
  };
  describeBatch(left, product.left.batchStride, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
  describeBatch(right, product.right.batchStride, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES);
  describeBatch(result, product.result.batchStride, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES);
  describeBatch(result, product.result.batchStride, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
  describe(cublasLtMatmulPreferenceSetAttribute, limits, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
           std::uint64_t{32} << 20U);
}

std::unique_ptr<Routine> cublasRoutine(const kernels::Product& product, cublasLtHandle_t cublas) {
  if (!ProductDescriptors::canDescribe(product)) return nullptr;
  auto routine = std::make_unique<CublasProduct>(product, cublas);
  return routine->chooseAlgorithm() ? std::move(routine) : nullptr;
}

}  // namespace lamina::detail::cuda
