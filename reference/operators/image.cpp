#include "reference/image.h"

#include <array>

#include "reference/operator.h"

namespace plumb::reference {
namespace {

// Lossless formats are exact. JPEG lets the inverse transform be one step off in each component,
// which the conversion to RGB makes up to three; JPEG 2000's is one step off too.
double decoding_error(ImageFormat format) {
  return format == ImageFormat::jpeg ? 3 : format == ImageFormat::jpeg2000 ? 1 : 0;
}

Outputs image_decoder(const Call& call) {
  const Value& file = call.unwidened(0);
  call.needs_exact(file);
  const std::vector<std::uint8_t> narrowed(file.integers.begin(), file.integers.end());
  const auto* stored = reinterpret_cast<const std::uint8_t*>(file.stored);
  const Image image = decode_image({stored != nullptr ? stored : narrowed.data(), file.size()});
  const std::string& format = call.node.word("pixel_format");
  if (format != "RGB" && format != "BGR" && format != "Grayscale")
    fail("there is no pixel format {}", format);
  const bool grey = format == "Grayscale";
  const bool swapped = format == "BGR";
  Value y = Value::zeros(ElementType::u8, {image.height, image.width, grey ? 1 : 3});
  auto next = y.integers.begin();
  for (std::size_t i = 0; i < image.rgb.size(); i += 3) {
    const std::span rgb(&image.rgb[i], 3);
    if (grey) {
      *next++ = (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000;
    } else {
      *next++ = rgb[swapped ? 2 : 0];
      *next++ = rgb[1];
      *next++ = rgb[swapped ? 0 : 2];
    }
  }
  // The standard names no formula for grey. Decoders take BT.601's in fixed point.
  if (const double error = decoding_error(image.format) + (grey ? 1 : 0); error > 0) {
    y.bound.assign(y.size(), error);
  }
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> image_operators() {
  static constexpr std::array table{Operator{"ImageDecoder", 20, image_decoder}};
  return table;
}

}  // namespace plumb::reference
