#include <lamina/core/ops.hpp>
#include <lamina/layers/preprocessing.hpp>

#include "engine/fields.hpp"

namespace lamina {

using namespace detail;

namespace {

void describeValues(Fields& fields, std::string_view key, PerChannel& values) {
  ConfigValue stored = values.values().size() == 1 ? ConfigValue(values.values()[0]) : ConfigValue(values.values());
  fields(key, stored);
  values = withContext(
      key, [&] { return stored.isList() ? stored.as<std::vector<float>>() : std::vector{stored.as<float>()}; });
}

Tensor asTensor(const PerChannel& values) {
  return {values.values().size() == 1 ? Shape{} : Shape{values.values().size()}, values.values()};
}

}  // namespace

void Rescaling::describe(Fields& fields) {
  fields.require("scale");
  describeValues(fields, "scale", scale_);
  describeValues(fields, "offset", offset_);
}

Tensor Rescaling::transform(const Tensor& x, Context& /*context*/) const {
  return x * asTensor(scale_) + asTensor(offset_);
}

}  // namespace lamina
