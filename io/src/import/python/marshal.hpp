#pragma once

#include "import/python/object.hpp"

namespace lamina::detail::python {

/// The code object that `marshal.dumps` wrote, in Python 2.7 or 3.5 to 3.14. Throws FormatError if it is damaged.
const Code& unmarshal(std::string_view bytes, Heap& heap);

}  // namespace lamina::detail::python
