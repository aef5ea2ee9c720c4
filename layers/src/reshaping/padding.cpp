#include <lamina/core/ops.hpp>
#include <lamina/layers/padding.hpp>

#include "core/spatial_axes.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// Keras writes one pair for a sequence, and otherwise a list of pairs.
ConfigValue encodeMargins(const std::vector<Margin>& margins) {
  ConfigValue::List pairs;
  for (const auto& [before, after] : margins) pairs.emplace_back(std::vector{before, after});
  return pairs.size() == 1 ? pairs[0] : ConfigValue(pairs);
}

/// Any of the forms that Keras takes: a number, or for each axis a number or a pair.
Margins decodeMargins(const ConfigValue& stored, int rank) {
  if (!stored.isList()) return stored.as<int>();
  const auto side = [](const ConfigValue& axis) -> Margin {
    if (!axis.isList()) return {axis.as<int>(), axis.as<int>()};
    if (axis.list().size() != 2) fail<ValueError>("expected a pair of numbers, but got {:.80}", axis.toString());
    return {axis.list()[0].as<int>(), axis.list()[1].as<int>()};
  };
  if (rank == 1 && stored.list().size() == 2) return std::vector{side(stored)};
  std::vector<Margin> margins;
  for (const ConfigValue& axis : stored.list()) margins.push_back(side(axis));
  return margins;
}

}  // namespace

MarginLayer::MarginLayer(Action action, int rank, const Margins& margins, const DataFormatOptions& options)
    : UnaryLayer(options.name),
      action_(action),
      margins_(margins.expand(rank, argumentName())),
      dataFormat_(options.dataFormat) {}

std::string MarginLayer::className() const {
  return fmt::format("{}{}D", action_ == Action::Pad ? "ZeroPadding" : "Cropping", rank());
}

void MarginLayer::describe(Fields& fields) {
  ConfigValue stored = encodeMargins(margins_);
  fields(argumentName(), stored);
  margins_ = withContext(argumentName(), [&] { return decodeMargins(stored, rank()); }).expand(rank(), argumentName());
  if (rank() == 1 && action_ == Action::Crop) {
    fields.extension("data_format", dataFormat_, DataFormat::ChannelsLast);
  } else {
    fields("data_format", dataFormat_);
  }
}

void MarginLayer::checkInput(const Shape& input) const { checkRank(input, rank() + 2); }

Tensor MarginLayer::transform(const Tensor& x, Context& /*context*/) const {
  if (action_ == Action::Pad) return ops::spatialPadding(x, margins_, dataFormat_);
  std::vector<Range> ranges(firstSpatialAxis(dataFormat_));
  for (const auto& [before, after] : margins_) {
    const int axis = static_cast<int>(ranges.size());
    if ((x.shape()[axis] - before - after).valueOr(1) < 1) {
      fail<ShapeError>("cropping {} and {} leaves nothing of axis {} of the input {}", before, after, axis, x.shape());
    }
    ranges.push_back({before, after == 0 ? std::nullopt : std::optional<std::int64_t>(-after)});
  }
  return ops::slice(x, ranges);
}

PadLayer::PadLayer(std::vector<int> head, std::vector<int> tail, const PadOptions& options, std::string name)
    : UnaryLayer(std::move(name)), head_(std::move(head)), tail_(std::move(tail)), options_(options) {
  validate();
}

std::string PadLayer::className() const {
  switch (options_.mode) {
    case PadMode::Constant: return "ConstantPadding";
    case PadMode::Circular: return "CircularPadding";
    case PadMode::Reflection: return "ReflectionPadding";
    case PadMode::Replication: return "ReplicationPadding";
    case PadMode::Zero: break;
  }
  return "ZeroPadding";
}

void PadLayer::describe(Fields& fields) {
  fields.required("head", head_);
  fields.required("tail", tail_);
  if (options_.mode == PadMode::Constant) fields("value", options_.value);
  validate();
}

void PadLayer::validate() const {
  const auto isNegative = [](int amount) { return amount < 0; };
  if (std::ranges::any_of(head_, isNegative) || std::ranges::any_of(tail_, isNegative)) {
    fail<ValueError>("padding cannot be negative, but got {} and {}", head_, tail_);
  }
}

void PadLayer::checkInput(const Shape& input) const {
  const auto padsBatch = [&](const std::vector<int>& amounts) {
    return !amounts.empty() && std::ssize(amounts) == input.rank() && amounts[0] != 0;
  };
  if (padsBatch(head_) || padsBatch(tail_)) {
    fail<ShapeError>("{} and {} would pad the batch axis of the input {}, of rank {}", head_, tail_, input,
                     input.rank());
  }
}

Tensor PadLayer::transform(const Tensor& x, Context& /*context*/) const { return ops::pad(x, head_, tail_, options_); }

}  // namespace lamina::detail
