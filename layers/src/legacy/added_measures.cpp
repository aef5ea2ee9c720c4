#include "layers/added_measures.hpp"

#include "engine/fields.hpp"
#include "layers/evaluation.hpp"

namespace lamina::detail {

void AddLoss::describe(Fields& fields) { fields("unconditional", unconditional_); }

Tensor AddLoss::transform(const Tensor& x, Context& context) const {
  Evaluation::of(context).measures.losses.push_back(x);
  return x;
}

void AddMetric::describe(Fields& fields) {
  std::size_t aggregation = 0;  // without one, Keras takes the mean too
  fields.choice("aggregation", aggregation, {"mean", nullptr});
  fields.required("metric_name", metricName_);
}

Tensor AddMetric::transform(const Tensor& x, Context& context) const {
  Evaluation::of(context).measures.metrics.emplace_back(metricName_, x);
  return x;
}

}  // namespace lamina::detail
