#pragma once

#include "import/python/library.hpp"

namespace lamina::detail::python {

/// Follows a function's bytecode on inert objects, within the limits of the library's heap. Throws an Error, with the
/// cause, for anything that it does not evaluate.
Object evaluate(const Closure& function, const CallArguments& arguments, Library& library, int depth = 0);

}  // namespace lamina::detail::python
