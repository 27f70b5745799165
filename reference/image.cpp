#include "reference/image.h"

#include <leptonica/allheaders.h>

#include <algorithm>
#include <array>
#include <memory>

#include "models/error.h"

namespace plumb::reference {
namespace {

using Picture = std::unique_ptr<PIX, decltype([](PIX* pix) { pixDestroy(&pix); })>;

// In the order of ImageFormat.
constexpr std::array codes{IFF_BMP, IFF_PNG, IFF_PNM, IFF_TIFF, IFF_WEBP, IFF_JFIF_JPEG, IFF_JP2};

// A damaged file is an answer here, not something to print.
void silence_library() {
  [[maybe_unused]] static const int before = setMsgSeverity(L_SEVERITY_NONE);
}

}  // namespace

Image decode_image(std::span<const std::uint8_t> file) {
  silence_library();
  const Picture stored(pixReadMem(file.data(), file.size()));
  const Picture colour(stored ? pixConvertTo32(stored.get()) : nullptr);
  if (!colour) return {};
  Image image{pixGetHeight(colour.get()), pixGetWidth(colour.get())};
  // Each compression of TIFF has a code of its own.
  const auto* code = std::ranges::find(codes, pixGetInputFormat(stored.get()));
  image.format =
      code == codes.end() ? ImageFormat::tiff : static_cast<ImageFormat>(code - codes.begin());
  image.rgb.resize(3 * image.height * image.width);
  auto next = image.rgb.begin();
  for (const l_uint32 pixel : std::span(pixGetData(colour.get()), image.height * image.width)) {
    *next++ = pixel >> L_RED_SHIFT;
    *next++ = pixel >> L_GREEN_SHIFT;
    *next++ = pixel >> L_BLUE_SHIFT;
  }
  return image;
}

std::vector<std::uint8_t> encode_image(const Image& image) {
  silence_library();
  const Picture picture(pixCreate(image.width, image.height, 32));
  for (std::int64_t i = 0; i < image.height * image.width; ++i) {
    composeRGBAPixel(image.rgb[3 * i], image.rgb[3 * i + 1], image.rgb[3 * i + 2], 255,
                     pixGetData(picture.get()) + i);
  }
  l_uint8* data = nullptr;
  std::size_t size = 0;
  constexpr int lossless = 100;
  const int error =
      image.format == ImageFormat::webp ? pixWriteMemWebP(&data, &size, picture.get(), lossless, 1)
      : image.format == ImageFormat::jpeg2000
          ? pixWriteMemJp2k(&data, &size, picture.get(), lossless, 0, 0, 0)
          : pixWriteMem(&data, &size, picture.get(), codes[static_cast<std::size_t>(image.format)]);
  const std::unique_ptr<l_uint8, decltype(&lept_free)> owned(data, lept_free);
  if (error != 0) fail("cannot encode an image");
  return {data, data + size};
}

}  // namespace plumb::reference
