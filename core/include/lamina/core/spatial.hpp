// The vocabulary of operations on the spatial axes of sequences, images and volumes.
#pragma once

#include <lamina/core/public.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Whether the channels follow the spatial axes or precede them. The batch axis is always first.
enum class DataFormat : std::uint8_t { ChannelsLast, ChannelsFirst };

/// How a window treats the edges of its input.
enum class Padding : std::uint8_t {
  Valid,      ///< No padding
  Same,       ///< Enough to give ceil(size / stride) outputs, with any odd element at the end
  Causal,     ///< All at the start, so that no output sees a later input
  Explicit,   ///< The amounts given in the options, for ops only
  Full,       ///< Enough for every window that overlaps the input, for convolutions only
  TheanoSame  ///< As many outputs as `Same` gives, with the windows where Theano put them
};

/// How `resize` finds the values between pixels, by the names of TensorFlow's methods.
enum class Interpolation : std::uint8_t {
  Nearest,
  Bilinear,
  Bicubic,
  Lanczos3,
  Lanczos5,
  Area,
  Gaussian,
  MitchellCubic
};

/// Keras' names for these values, such as "channels_last". Parsing throws ValueError, listing the choices.
std::string_view toString(DataFormat format);
std::string_view toString(Padding padding);
std::string_view toString(Interpolation interpolation);
DataFormat parseDataFormat(std::string_view name);
Padding parsePadding(std::string_view name);
Interpolation parseInterpolation(std::string_view name);

/// One number for all axes, or one for each: `3` or `{3, 1}`.
class Sizes {
 public:
  Sizes() = default;
  Sizes(int all) : values_{all} {}
  Sizes(std::initializer_list<int> each) : values_(each) {}
  Sizes(std::vector<int> each) : values_(std::move(each)) {}

  bool empty() const { return values_.empty(); }
  const std::vector<int>& values() const { return values_; }
  /// One number for each of `rank` axes. Throws ValueError, naming the `argument`, if one is under `minimum`.
  std::vector<int> expand(int rank, std::string_view argument, int minimum = 1) const;

 private:
  std::vector<int> values_;
};

/// An amount at each end of one axis.
struct Margin {
  int before = 0;
  int after = 0;

  friend bool operator==(Margin, Margin) = default;
};

/// Amounts at both ends of each axis. For an image: `1` all round, `{1, 2}` for rows and columns, and `{1, 2, 3, 4}` or
/// `{{1, 2}, {3, 4}}` for top, bottom, left and right.
class Margins {
 public:
  Margins(int all) : amounts_{all} {}
  Margins(std::initializer_list<int> amounts) : amounts_(amounts) {}
  Margins(std::initializer_list<std::pair<int, int>> sides);
  Margins(const std::vector<Margin>& sides);

  /// One Margin for each of `rank` axes. Throws ValueError, naming the `argument`, if an amount is negative.
  std::vector<Margin> expand(int rank, std::string_view argument) const;

 private:
  std::vector<int> amounts_;
  bool paired_ = false;
};

}  // namespace lamina
LAMINA_END_PUBLIC
