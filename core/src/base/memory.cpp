#include "core/memory.hpp"

#include <lamina/core/settings.hpp>

#include "core/fail.hpp"
#include "core/system.hpp"

#include <algorithm>
#include <atomic>
#include <new>

namespace lamina {
namespace {

std::atomic<std::int64_t>& chosenBudget() {
  static std::atomic<std::int64_t> bytes;
  return bytes;
}

}  // namespace

void setMemoryBudget(std::int64_t bytes) {
  if (bytes < 0) detail::fail<ValueError>("the memory budget cannot be negative, but got {}", bytes);
  chosenBudget() = bytes;
}

std::int64_t memoryBudget() {
  static const std::int64_t machine = detail::physicalMemoryBytes();
  const std::int64_t chosen = chosenBudget();
  return chosen != 0 ? chosen : machine;
}

namespace detail {

std::int64_t alignedSize(std::int64_t bytes) {
  return ((Dim(bytes) + (bufferAlignment - 1)) / bufferAlignment * bufferAlignment).value();
}

std::int64_t elementSize(DType dtype) {
  switch (dtype) {
    case DType::Bool: return sizeof(bool);
    case DType::Int32:
    case DType::Float32: return sizeof(float);
    case DType::Int64: return sizeof(std::int64_t);
    case DType::String: break;
  }
  return sizeof(StringCell);
}

std::int64_t byteCount(const TensorType& type) {
  if (std::ranges::any_of(type.shape, [](Dim size) { return size.valueOr(0) < 0; })) {
    fail<ShapeError>("sizes cannot be negative, but the shape is {}", type.shape);
  }
  return (Dim(type.shape.elementCount()) * elementSize(type.dtype)).value();
}

void checkMemoryBudget(std::int64_t bytes, std::string_view purpose) {
  if (bytes > memoryBudget()) {
    fail<ValueError>("{} would take {} bytes, which is over the memory limit of {}", purpose, bytes, memoryBudget());
  }
}

std::shared_ptr<void> allocate(std::int64_t bytes, std::string_view purpose) {
  checkMemoryBudget(bytes, purpose);
  const bool isHuge = bytes >= hugePageBytes;
  const std::size_t alignment = isHuge ? hugePageBytes : bufferAlignment;
  // Aligned here, since glibc gives each large aligned block new pages, which take longer to clear than to fill.
  std::size_t space = static_cast<std::size_t>(bytes) + alignment;
  void* memory = ::operator new(space, std::nothrow);
  if (memory == nullptr) fail<ValueError>("there is not enough memory for {}, of {} bytes", purpose, bytes);
  std::shared_ptr<void> block(memory, [](void* allocated) { ::operator delete(allocated); });
  std::align(alignment, bytes, memory, space);
  if (isHuge) preferHugePages(memory, bytes);
  return {block, memory};
}

}  // namespace detail
}  // namespace lamina
