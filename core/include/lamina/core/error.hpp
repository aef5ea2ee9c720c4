#pragma once

#include <lamina/core/public.h>

#include <exception>
#include <memory>
#include <string>
#include <string_view>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// The base of everything that lamina throws.
class Error : public std::exception {
 public:
  explicit Error(std::string message);

  const char* what() const noexcept override;

  /// Puts "`place`: " in front of the message, as the error passes through a layer or a file.
  void addContext(std::string_view place);

 private:
  std::shared_ptr<const std::string> message_;  // shared, so that copying an exception cannot throw
};

/// An argument or an option has a value that makes no sense, or is past a limit.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// Tensors do not fit an operation, a layer or each other.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// A file is damaged, or holds something that lamina does not support.
class FormatError : public Error {
 public:
  using Error::Error;
};

/// A file could not be read or written.
class IoError : public Error {
 public:
  using Error::Error;
};

}  // namespace lamina
LAMINA_END_PUBLIC
