#pragma once

#include <string>
#include <string_view>

namespace lamina::detail {

/// A class name as Keras spells it in names and paths: "Conv2DTranspose" is "conv2d_transpose", and "ReLU" is "re_lu".
std::string snakeCase(std::string_view className);

/// The `index`th name with this stem: "dense", "dense_1", "dense_2".
std::string numberedName(std::string_view stem, long index);

/// The next name for an unnamed layer of this class.
std::string nextName(std::string_view className);

/// Keeps `nextName` from giving a name that a layer has already, such as one from a file.
void reserveName(std::string_view className, std::string_view name);

}  // namespace lamina::detail
