// Adding to a ShapeError where the shapes came from.
#pragma once

#include <lamina/layers/layer.hpp>

#include <string>
#include <vector>

namespace lamina::detail {

struct Provenance {
  Shape shape;
  const Layer* producer;
};

/// A line for each, which starts with a line break.
std::string describeOrigins(const std::vector<Provenance>& operands);

/// An error that has those lines already, so that the models around its layer add none.
class ClashError : public ShapeError {
 public:
  using ShapeError::ShapeError;
};

/// Runs `call`, and only if its shapes clash asks for its `operands`.
template <class Operands, class Call>
decltype(auto) explainingClashes(const Operands& operands, const Call& call) {
  try {
    return call();
  } catch (const ClashError&) {
    throw;
  } catch (const ShapeError& error) {
    const std::vector<Provenance> origins = operands();
    if (origins.empty()) throw;
    throw ClashError(error.what() + describeOrigins(origins));
  }
}

}  // namespace lamina::detail
