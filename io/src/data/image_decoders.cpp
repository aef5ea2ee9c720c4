#include "data/image_decoders.hpp"

#include "core/fail.hpp"
#include "core/memory.hpp"

// clang-format off: each of these needs the one before
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR

#include <gif_lib.h>
#include <png.h>
#include <stb_image.h>
#include <webp/decode.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <memory>
#include <span>
#include <utility>

namespace lamina::detail {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void refuseImage(std::string_view reason) {
  fail<FormatError>("the image is damaged or incomplete ({})", printable(reason));
}

const unsigned char* unsignedBytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// Moves up to `count` bytes from the start of `rest`, and gives how many.
std::size_t consume(std::string_view& rest, unsigned char* target, std::size_t count) {
  count = rest.copy(reinterpret_cast<char*>(target), count);
  rest.remove_prefix(count);
  return count;
}

/// Where libpng and libjpeg jump to after an error, as they cannot return one.
struct ErrorExit {
  /// The `calls` must own nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(target) != 0) refuseImage(reason.data());
    calls();
  }

  [[noreturn]] void leave() { std::longjmp(target, 1); }

  std::jmp_buf target{};
  std::array<char, JMSG_LENGTH_MAX> reason{};
};

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view file) : rest_(file) {
    const auto leave = [](png_structp png, png_const_charp message) {
      ErrorExit& exit = *static_cast<ErrorExit*>(png_get_error_ptr(png));
      std::string_view(message).copy(exit.reason.data(), exit.reason.size() - 1);
      exit.leave();
    };
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &exit_, leave, [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Pixels decode() {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, &rest_, [](png_structp png, png_bytep target, std::size_t count) {
      if (consume(*static_cast<std::string_view*>(png_get_io_ptr(png)), target, count) != count)
        png_error(png, "it has no end");
    });
    exit_.guard([&] { png_read_info(png_, info_); });
    const bool isDeep = png_get_bit_depth(png_, info_) == 16 && png_get_color_type(png_, info_) == PNG_COLOR_TYPE_GRAY;
    Pixels pixels(png_get_image_height(png_, info_), png_get_image_width(png_, info_));
    std::vector<unsigned char> wide(isDeep ? 2 * pixels.rgba.size() : 0);
    std::vector<png_bytep> rows(pixels.rows);
    for (std::int64_t row = 0; row < pixels.rows; ++row) {
      rows[row] = isDeep ? &wide[2 * row * pixels.columns * Pixels::channels] : pixels.row(row);
    }
    exit_.guard([&] {
      png_set_expand(png_);
      if (!isDeep) png_set_strip_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER);
      png_read_image(png_, rows.data());
      png_read_end(png_, nullptr);
    });
    for (std::size_t at = 0; at < wide.size(); at += 2) {
      pixels.rgba[at / 2] = wide[at];
      if (at / 2 % Pixels::channels == 0)
        pixels.deepGrey.push_back(static_cast<std::uint16_t>(wide[at] * 256 + wide[at + 1]));
    }
    return pixels;
  }

 private:
  std::string_view rest_;
  ErrorExit exit_;
  png_structp png_;
  png_infop info_;
};

/// As Adobe's programs store inks, with 255 for none.
void inksToLight(Pixels& pixels) {
  for (std::span rest = pixels.rgba; !rest.empty(); rest = rest.subspan(Pixels::channels)) {
    const int light = std::exchange(rest[3], 255);
    for (unsigned char& ink : rest.first(3))
      ink = static_cast<unsigned char>(light - ((255 - ink) * light + 127) / 255);
  }
}

Pixels decodeJpeg(std::string_view file) {
  ErrorExit exit;
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg.client_data = &exit;
  errors.error_exit = [](j_common_ptr common) {
    ErrorExit& own = *static_cast<ErrorExit*>(common->client_data);
    common->err->format_message(common, own.reason.data());
    own.leave();
  };
  // It would make up the pixels that are missing. Cameras cause other warnings, which are harmless.
  errors.emit_message = [](j_common_ptr common, int /*level*/) {
    if (common->err->msg_code == JWRN_JPEG_EOF) common->err->error_exit(common);
  };
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(&jpeg,
                                                                                          jpeg_destroy_decompress);
  exit.guard([&] {
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, unsignedBytes(file), static_cast<unsigned long>(file.size()));
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&jpeg, TRUE);
  });
  const bool hasInks = jpeg.out_color_space == JCS_CMYK;
  if (!hasInks) jpeg.out_color_space = JCS_EXT_RGBA;
  Pixels pixels(jpeg.image_height, jpeg.image_width);
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view segment(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (!segment.starts_with("Exif\0\0"sv)) continue;
    pixels.orientation = orientationIn(segment);
    break;
  }
  exit.guard([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = pixels.row(jpeg.output_scanline);
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_decompress(&jpeg);
  });
  if (hasInks) inksToLight(pixels);
  return pixels;
}

class GifDecoder {
 public:
  explicit GifDecoder(std::string_view file) : rest_(file) {
    const auto read = [](GifFileType* gif, GifByteType* target, int count) {
      return static_cast<int>(consume(*static_cast<std::string_view*>(gif->UserData), target, count));
    };
    gif_ = DGifOpen(&rest_, read, nullptr);
    if (gif_ == nullptr) refuseImage("it has no header");
  }
  GifDecoder(const GifDecoder&) = delete;
  GifDecoder& operator=(const GifDecoder&) = delete;
  ~GifDecoder() { DGifCloseFile(gif_, nullptr); }

  Pixels decode() {
    findFirstFrame();
    const GifImageDesc& frame = gif_->Image;
    Pixels pixels(std::max(gif_->SHeight, frame.Top + frame.Height), std::max(gif_->SWidth, frame.Left + frame.Width));
    std::vector<GifPixelType> indices(pixels.rows * pixels.columns,
                                      static_cast<GifPixelType>(std::max(transparent_, 0)));
    using Sweeps = std::vector<std::pair<int, int>>;
    for (const auto& [first, step] : frame.Interlace ? Sweeps{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Sweeps{{0, 1}}) {
      for (int row = first; row < frame.Height && frame.Width > 0; row += step) {
        check(DGifGetLine(gif_, &indices[(frame.Top + row) * pixels.columns + frame.Left], frame.Width));
      }
    }
    const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap;
    pixels.rgba.clear();
    for (const GifPixelType index : indices) {
      const bool isListed = palette != nullptr && index < palette->ColorCount;
      const GifColorType colour = isListed ? palette->Colors[index] : GifColorType{index, index, index};
      const GifByteType alpha = index == transparent_ ? 0 : 255;
      pixels.rgba.insert(pixels.rgba.end(), {colour.Red, colour.Green, colour.Blue, alpha});
    }
    return pixels;
  }

 private:
  void check(int status) const {
    const char* reason = GifErrorString(gif_->Error);
    if (status != GIF_OK) refuseImage(reason != nullptr ? reason : "it has no frame");
  }

  void findFirstFrame() {
    for (GifRecordType record{}; check(DGifGetRecordType(gif_, &record)), record != IMAGE_DESC_RECORD_TYPE;) {
      check(record == EXTENSION_RECORD_TYPE ? GIF_OK : GIF_ERROR);
      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif_, &code, &block));
      if (GraphicsControlBlock control{}; code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
        check(DGifExtensionToGCB(block[0], block + 1, &control));
        transparent_ = control.TransparentColor;
      }
      while (block != nullptr) check(DGifGetExtensionNext(gif_, &block));
    }
    check(DGifGetImageDesc(gif_));
  }

  std::string_view rest_;
  GifFileType* gif_;
  int transparent_ = NO_TRANSPARENT_COLOR;
};

Pixels decodeWebp(std::string_view file) {
  WebPBitstreamFeatures facts{};
  if (WebPGetFeatures(unsignedBytes(file), file.size(), &facts) != VP8_STATUS_OK) refuseImage("it has no header");
  if (facts.has_animation != 0) throw FormatError("lamina does not read a WebP that is animated");
  Pixels pixels(facts.height, facts.width);
  if (WebPDecodeRGBAInto(unsignedBytes(file), file.size(), pixels.rgba.data(), pixels.rgba.size(),
                         facts.width * Pixels::channels) == nullptr) {
    refuseImage("its pixels cannot be decoded");
  }
  return pixels;
}

/// Pillow has no library for this one.
Pixels decodeBmp(std::string_view file) {
  std::size_t recorded = 0;
  for (int at = 5; at >= 2; --at) recorded = recorded * 256 + unsignedBytes(file)[at];
  if (recorded > file.size()) refuseImage("it has no end");  // where stb would make up the rest
  const auto size = static_cast<int>(file.size());
  int columns = 0;
  int rows = 0;
  if (stbi_info_from_memory(unsignedBytes(file), size, &columns, &rows, nullptr) == 0)
    refuseImage(stbi_failure_reason());
  Pixels pixels(std::abs(std::int64_t{rows}), columns);  // fewer than none are stored from the top
  const std::unique_ptr<unsigned char, decltype(&stbi_image_free)> decoded(
      stbi_load_from_memory(unsignedBytes(file), size, &columns, &rows, nullptr, Pixels::channels), stbi_image_free);
  if (!decoded) refuseImage(stbi_failure_reason());
  std::copy_n(decoded.get(), pixels.rgba.size(), pixels.rgba.data());
  return pixels;
}

using ImageDecoder = Pixels (*)(std::string_view);

ImageDecoder decoderFor(std::string_view start) {
  const auto has = [start](std::size_t offset, std::string_view mark) {
    return start.size() >= offset && start.substr(offset).starts_with(mark);
  };
  if (has(0, "\x89PNG\r\n\x1a\n")) return [](std::string_view file) { return PngDecoder(file).decode(); };
  if (has(0, "GIF87a") || has(0, "GIF89a")) return [](std::string_view file) { return GifDecoder(file).decode(); };
  if (has(0, "\xFF\xD8\xFF")) return decodeJpeg;
  if (has(0, "RIFF") && has(8, "WEBP")) return decodeWebp;
  return has(0, "BM") && has(15, "\0\0\0"sv) ? decodeBmp : nullptr;  // a line of text may start with "BM" too
}

}  // namespace

Pixels::Pixels(std::int64_t rowCount, std::int64_t columnCount) : rows(rowCount), columns(columnCount) {
  if (rows < 1 || columns < 1) refuseImage("it has no pixels");
  checkMemoryBudget((Dim(rows) * columns * channels * (1 + sizeof(float))).value(), "the image");
  rgba.resize(rows * columns * channels);
}

bool startsImage(std::string_view bytes) { return decoderFor(bytes) != nullptr; }

Pixels decodeImage(std::string_view bytes) {
  const ImageDecoder decoder = decoderFor(bytes);
  if (decoder == nullptr) throw FormatError("this is neither a PNG nor a JPEG, BMP, GIF or WebP image");
  return decoder(bytes);
}

}  // namespace lamina::detail
