#include "core/compact.hpp"

#include "core/memory.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>
#include <mutex>

namespace lamina::detail {
namespace {

class CompactElements final : public RemoteElements {
 public:
  CompactElements(std::shared_ptr<const void> stored, const TensorType& type, bool areHalves)
      : stored_(std::move(stored)), count_(type.shape.elementCount()), dtype_(type.dtype), areHalves_(areHalves) {}

  const std::shared_ptr<const void>& storage() const { return stored_; }
  const std::int8_t* bytes() const { return areHalves_ ? nullptr : static_cast<const std::int8_t*>(stored_.get()); }
  const BFloat16Bits* halves() const { return areHalves_ ? static_cast<const BFloat16Bits*>(stored_.get()) : nullptr; }

  std::shared_ptr<const void> expand() const {
    std::shared_ptr<void> wide = allocate(count_ * elementSize(dtype_), "a tensor");
    if (areHalves_) {
      std::ranges::transform(std::span(halves(), count_), static_cast<float*>(wide.get()),
                             [](BFloat16Bits half) { return static_cast<float>(half); });
    } else {
      visitNumeric(dtype_, [&]<class T>(T) { std::copy_n(bytes(), count_, static_cast<T*>(wide.get())); });
    }
    return wide;
  }

  const void* fetch() const override {
    const std::scoped_lock lock(mutex_);
    if (!wide_) wide_ = expand();
    return wide_.get();
  }

 private:
  std::shared_ptr<const void> stored_;
  std::int64_t count_;
  DType dtype_;
  bool areHalves_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const void> wide_;
};

const CompactElements* compactIn(const Tensor& tensor) {
  return dynamic_cast<const CompactElements*>(TensorAccess::remote(tensor));
}

Tensor adoptBytes(const TensorType& type, std::shared_ptr<const void> bytes, std::uint64_t storageId) {
  return TensorAccess::adoptRemote(type, std::make_shared<const CompactElements>(std::move(bytes), type, false),
                                   storageId);
}

template <class T>
Tensor compactedFrom(const Tensor& tensor) {
  const std::span<const T> values = tensor.values<T>();
  const auto isByte = [](T value) { return value >= -128 && value <= 127 && static_cast<std::int8_t>(value) == value; };
  if (values.empty() || !std::ranges::all_of(values, isByte)) return tensor;
  std::shared_ptr<void> bytes = allocate(std::ssize(values), "a tensor");
  std::ranges::transform(values, static_cast<std::int8_t*>(bytes.get()),
                         [](T value) { return static_cast<std::int8_t>(value); });
  return adoptBytes(tensor.type(), std::move(bytes), TensorAccess::newStorageId());
}

}  // namespace

Tensor compacted(const Tensor& tensor) {
  if (compactIn(tensor) != nullptr) return tensor;
  return tensor.dtype() == DType::Int32 ? compactedFrom<std::int32_t>(tensor) : compactedFrom<float>(tensor);
}

Tensor adoptHalves(const Shape& shape, std::shared_ptr<const void> halves) {
  return TensorAccess::adoptRemote({shape},
                                   std::make_shared<const CompactElements>(std::move(halves), TensorType{shape}, true));
}

const BFloat16Bits* halfElements(const Tensor& tensor) {
  const CompactElements* compact = compactIn(tensor);
  return compact != nullptr ? compact->halves() : nullptr;
}

const std::int8_t* compactElements(const Tensor& tensor) {
  const CompactElements* compact = compactIn(tensor);
  return compact != nullptr ? compact->bytes() : nullptr;
}

Tensor compactAs(const Tensor& compact, DType dtype) {
  // Each plan casts a weight anew, and must find what was packed from the last cast.
  constexpr std::uint64_t otherDType = std::uint64_t{1} << 62U;
  const std::uint64_t id = TensorAccess::storageId(compact) ^ (dtype == compact.dtype() ? 0 : otherDType);
  return adoptBytes({compact.shape(), dtype}, compactIn(compact)->storage(), id);
}

Tensor expanded(const Tensor& tensor) {
  const CompactElements* compact = compactIn(tensor);
  return compact != nullptr ? TensorAccess::adopt(tensor.type(), compact->expand(), TensorAccess::storageId(tensor))
                            : tensor;
}

}  // namespace lamina::detail
