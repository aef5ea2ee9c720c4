#include "boundary.hpp"

#include <lamina/core/settings.hpp>

#include <algorithm>
#include <array>
#include <exception>
#include <new>

namespace lamina::detail {
namespace {

/// It needs no destructor, which MinGW would run only after freeing the thread's storage.
class LatestFailure {
 public:
  lamina_status note(lamina_status status, std::string_view message) noexcept {
    std::size_t length = std::min(message.size(), message_.size() - 1);
    while (length > 0 && length < message.size() && (message[length] & 0xC0) == 0x80) --length;  // inside a character
    message_[message.copy(message_.data(), length)] = '\0';
    return status_ = status;
  }

  const char* message() const { return message_.data(); }
  lamina_status status() const { return status_; }

 private:
  std::array<char, 8192> message_{};
  lamina_status status_ = LAMINA_OK;
};

thread_local LatestFailure latestFailure;

lamina_status statusFor(const std::exception& error) {
  if (dynamic_cast<const ValueError*>(&error) != nullptr) return LAMINA_VALUE_ERROR;
  if (dynamic_cast<const ShapeError*>(&error) != nullptr) return LAMINA_SHAPE_ERROR;
  if (dynamic_cast<const FormatError*>(&error) != nullptr) return LAMINA_FORMAT_ERROR;
  return dynamic_cast<const IoError*>(&error) != nullptr ? LAMINA_IO_ERROR : LAMINA_OTHER_ERROR;
}

lamina_dtype dtypeForC(DType dtype) {
  switch (dtype) {
    case DType::Bool: return LAMINA_BOOL;
    case DType::Int32: return LAMINA_INT32;
    case DType::Int64: return LAMINA_INT64;
    case DType::Float32: return LAMINA_FLOAT32;
    case DType::String: break;
  }
  return LAMINA_STRING;
}

}  // namespace

lamina_status noteFailure() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return latestFailure.note(LAMINA_MEMORY_ERROR, "there is not enough memory");
  } catch (const std::exception& error) {
    return latestFailure.note(statusFor(error), error.what());
  } catch (...) {
    return latestFailure.note(LAMINA_OTHER_ERROR, "unknown error");
  }
}

lamina_type typeForC(const Shape& shape, DType dtype) {
  static_assert(Shape::maxRank == LAMINA_MAX_RANK && sizeof(bool) == 1);
  lamina_type type{dtypeForC(dtype), shape.rank(), {}};
  for (int axis = 0; axis < shape.rank(); ++axis) type.shape[axis] = shape[axis].valueOr(LAMINA_UNKNOWN_SIZE);
  return type;
}

}  // namespace lamina::detail

using namespace lamina::detail;

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal
const char* lamina_version() { return lamina::version().data(); }

const char* lamina_last_error() { return latestFailure.message(); }

lamina_status lamina_last_status() { return latestFailure.status(); }
