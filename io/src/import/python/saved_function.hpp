// A function as Keras saves it: its marshalled code, its defaults, and the values in its closure.
#pragma once

#include "import/python/object.hpp"

namespace lamina::detail::python {

/// Whether the option of a Lambda with this key holds code, rather than a name or nothing.
bool holdsCode(const Config& options, const std::string& key);
const Closure& readFunction(const ConfigValue& saved, Heap& heap);
Object readValue(const ConfigValue& saved, Heap& heap);
Dict readDict(const Config& saved, Heap& heap);

}  // namespace lamina::detail::python
