// NumPy's files.
#pragma once

#include <lamina/core/tensor.hpp>

#include <filesystem>
#include <map>
#include <string>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Reads any byte order and either memory order. Floats become float32, and integers int32 or int64, whichever holds
/// them. Strings become UTF-8. Pickled objects are refused.
Tensor loadNpy(const std::filesystem::path& path);

/// The arrays that `numpy.savez` or `savez_compressed` wrote, by name.
std::map<std::string, Tensor> loadNpz(const std::filesystem::path& path);

/// Writes what `numpy.save` would. The file appears whole or not at all.
void saveNpy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace lamina
LAMINA_END_PUBLIC
