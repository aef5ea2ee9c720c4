#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/tensor.hpp>

#include <concepts>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>

LAMINA_BEGIN_PUBLIC
namespace lamina {

template <class Role>
class Measure;

namespace detail {

template <class Kind>
inline constexpr bool isMeasure = false;
template <class Role>
inline constexpr bool isMeasure<Measure<Role>> = true;

}  // namespace detail

/// A way to compare targets with predictions. `Role` keeps losses and metrics apart.
template <class Role>
class Measure {
 public:
  /// Gives a value for each sample, or for each step of each. It is traced, as a layer's `forward` is.
  using Function = std::function<Tensor(const Tensor& target, const Tensor& prediction)>;

  /// Gives a metric from the totals of its function's values.
  using Result = std::function<double(std::span<const double> totals)>;

  /// None, for an output that is left out.
  Measure() = default;
  /// By Keras' name for it, such as "mse".
  Measure(const char* name) : name_(name) {}
  Measure(std::string name) : name_(std::move(name)) {}
  /// One of Keras' classes, with options under Keras' keys.
  Measure(std::string className, Config config) : name_(std::move(className)), config_(std::move(config)) {}
  /// One of your own. A file cannot hold it.
  template <std::invocable<const Tensor&, const Tensor&> Callable>
    requires(!detail::isMeasure<Callable>)
  Measure(Callable function, std::string name = "custom") : name_(std::move(name)), function_(std::move(function)) {}

  /// A metric with state. Its `function` gives (samples, sums), which are added up, times any sample weights, over all
  /// the samples of an epoch.
  Measure(Function function, Result result, std::string name)
      : name_(std::move(name)), function_(std::move(function)), result_(std::move(result)) {}

  /// A value for each sample, or for each step of each, before any weights or reduction. Throws ValueError for a metric
  /// that is not the mean of such values.
  Tensor operator()(const Tensor& target, const Tensor& prediction) const;

  /// The same, for one output of a model that has several.
  [[nodiscard]] Measure forOutput(std::string name) const {
    Measure limited = *this;
    limited.output_ = std::move(name);
    return limited;
  }

  explicit operator bool() const { return !name_.empty(); }
  const std::string& name() const { return name_; }
  /// Nothing unless `name` is that of a class.
  const std::optional<Config>& config() const { return config_; }
  const Function& function() const { return function_; }
  const Result& result() const { return result_; }
  const std::string& output() const { return output_; }

 private:
  std::string name_;
  std::optional<Config> config_;
  Function function_;
  Result result_;
  std::string output_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
