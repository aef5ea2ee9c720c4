// What a model's input asks of an image.
#pragma once

#include <lamina/io/image.hpp>
#include <lamina/models/model.hpp>

#include <optional>
#include <string>

namespace lamina::detail {

struct ImageInput {
  ImageOptions options;
  std::string description;  ///< Of what is done to each image, and why
};

/// Throws ShapeError if the input's shape is not an image's.
ImageInput imageInputOf(const Model& model, std::size_t input, std::optional<PixelScale> scale);

}  // namespace lamina::detail
