#include "arrays.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <memory>

namespace lamina::python {
namespace {

namespace nb = nanobind;

Shape shapeFrom(std::span<const std::int64_t> sizes) {
  Shape shape;
  for (const std::int64_t size : sizes) shape.append(size);
  return shape;
}

std::vector<std::size_t> sizesOf(const Shape& shape) {
  std::vector<std::size_t> sizes;
  for (const Dim size : shape) sizes.push_back(size.value());
  return sizes;
}

template <class T>
nb::object numbersOver(const Tensor& tensor) {
  const std::vector<std::size_t> sizes = sizesOf(tensor.shape());
  auto kept = std::make_unique<Tensor>(tensor);
  // What a model gives is shared with nothing else, so its new owner may write to it.
  T* const elements = const_cast<T*>(kept->values<T>().data());
  const nb::capsule owner(kept.release(), [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  return nb::cast(nb::ndarray<nb::numpy, T>(elements, sizes.size(), sizes.data(), owner));
}

}  // namespace

Tensor tensorOver(nb::handle array) {
  if (nb::isinstance<nb::tuple>(array)) {
    const auto [sizes, items] = nb::cast<std::pair<std::vector<std::int64_t>, std::vector<nb::bytes>>>(array);
    std::vector<std::string> texts;
    for (const nb::bytes& item : items) texts.emplace_back(item.c_str(), item.size());
    return Tensor::of(shapeFrom(sizes), std::move(texts));
  }
  const auto numbers = nb::cast<nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>(array, false);
  const auto wrap = [&]<class T>(T) {
    if (numbers.dtype() != nb::dtype<T>()) throw nb::type_error("lamina has no tensors of this dtype");
    return Tensor::wrap<T>(shapeFrom({numbers.shape_ptr(), numbers.ndim()}),
                           {static_cast<const T*>(numbers.data()), numbers.size()});
  };
  if (numbers.dtype() == nb::dtype<bool>()) return wrap(bool{});
  if (numbers.dtype() == nb::dtype<std::int32_t>()) return wrap(std::int32_t{});
  return numbers.dtype() == nb::dtype<std::int64_t>() ? wrap(std::int64_t{}) : wrap(float{});
}

nb::object arrayOver(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::Bool: return numbersOver<bool>(tensor);
    case DType::Int32: return numbersOver<std::int32_t>(tensor);
    case DType::Int64: return numbersOver<std::int64_t>(tensor);
    case DType::Float32: return numbersOver<float>(tensor);
    case DType::String: break;
  }
  nb::list items;
  for (const std::string& text : tensor.values<std::string>()) items.append(nb::bytes(text.data(), text.size()));
  return nb::make_tuple(sizesOf(tensor.shape()), items);
}

}  // namespace lamina::python
