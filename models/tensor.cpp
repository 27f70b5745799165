#include "models/tensor.h"

#include <algorithm>
#include <new>
#include <utility>

#include "models/error.h"

namespace plumb {
namespace {

constexpr std::align_val_t alignment{64};
constexpr std::int64_t max_elements = std::int64_t{1} << 48;

// Calls visit(words) with the data seen as unsigned words of the element's width.
template <class Visit>
void visit_words(const Tensor& tensor, Visit visit) {
  switch (info(tensor.type()).bits) {
    case 64: return visit(reinterpret_cast<std::uint64_t*>(tensor.data()));
    case 32: return visit(reinterpret_cast<std::uint32_t*>(tensor.data()));
    case 16: return visit(reinterpret_cast<std::uint16_t*>(tensor.data()));
    default: return visit(reinterpret_cast<std::uint8_t*>(tensor.data()));
  }
}

template <class Wide, class Decode>
std::vector<Wide> unpack(const Tensor& tensor, Decode decode) {
  std::vector<Wide> values(tensor.size());
  const std::size_t bits = info(tensor.type()).bits;
  visit_words(tensor, [&](const auto* words) {
    if (bits >= 8) {
      std::transform(words, words + values.size(), values.begin(), decode);
      return;
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = decode((words[i * bits / 8] >> (i * bits % 8)) & ((1U << bits) - 1));
    }
  });
  return values;
}

template <class Wide, class Encode>
Tensor pack(ElementType type, Shape shape, std::span<const Wide> values, Encode encode) {
  Tensor tensor(type, std::move(shape));
  if (tensor.size() != std::ssize(values)) {
    fail("{} values do not fill the shape {}", values.size(), to_string(tensor.shape()));
  }
  const std::size_t bits = info(type).bits;
  if (bits < 8) std::ranges::fill(tensor.bytes(), std::byte{0});
  visit_words(tensor, [&](auto* words) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t code = encode(values[i]);
      if (bits >= 8) {
        words[i] = code;
      } else {
        words[i * bits / 8] |= (code & ((1U << bits) - 1)) << (i * bits % 8);
      }
    }
  });
  return tensor;
}

void expect_real(ElementType type, bool real) {
  if (is_real(type) != real) {
    fail("{} is not {} type", name_of(type), real ? "a real" : "an integer");
  }
}

}  // namespace

std::int64_t element_count(std::span<const std::int64_t> shape) {
  // Zero extents are skipped so that no partial product of a valid shape overflows either.
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail("the shape {} has a negative extent", to_string(shape));
    empty |= extent == 0;
    if (extent > 0 && (__builtin_mul_overflow(count, extent, &count) || count > max_elements)) {
      fail("the shape {} is too large", to_string(shape));
    }
  }
  return empty ? 0 : count;
}

std::size_t byte_size(ElementType type, std::span<const std::int64_t> shape) {
  return (element_count(shape) * info(type).bits + 7) / 8;
}

std::string to_string(std::span<const std::int64_t> shape) { return "[" + join(shape, ",") + "]"; }

Tensor::Tensor(ElementType type, Shape shape)
    : type_(type),
      shape_(std::move(shape)),
      data_(static_cast<std::byte*>(::operator new(byte_size(type_, shape_), alignment)),
            [](std::byte* data) { ::operator delete(data, alignment); }) {}

Tensor Tensor::view(ElementType type, Shape shape, void* data) {
  Tensor tensor;
  tensor.type_ = type;
  tensor.shape_ = std::move(shape);
  tensor.data_ = {std::shared_ptr<void>(), static_cast<std::byte*>(data)};
  return tensor;
}

Tensor Tensor::from_reals(ElementType type, Shape shape, std::span<const double> reals) {
  expect_real(type, true);
  if (type == ElementType::f32) {
    return pack(type, std::move(shape), reals,
                [](double x) { return std::bit_cast<std::uint32_t>(static_cast<float>(x)); });
  }
  return pack(type, std::move(shape), reals,
              [&format = info(type).format](double x) { return format.encode(x); });
}

Tensor Tensor::from_integers(ElementType type, Shape shape,
                             std::span<const std::int64_t> integers) {
  expect_real(type, false);
  return pack(type, std::move(shape), integers, [](std::int64_t x) { return x; });
}

Tensor Tensor::from_strings(Shape shape, std::span<const std::string> strings) {
  std::vector<std::int64_t> numbers(strings.size());
  std::ranges::transform(strings, numbers.begin(), intern);
  return from_integers(ElementType::string, std::move(shape), numbers);
}

Tensor Tensor::container(ElementType kind, std::vector<Tensor> items) {
  Tensor tensor;
  tensor.type_ = kind;
  tensor.items_ = std::make_shared<const std::vector<Tensor>>(std::move(items));
  return tensor;
}

std::span<const Tensor> Tensor::items() const {
  return items_ ? std::span(*items_) : std::span<const Tensor>();
}

std::vector<double> Tensor::reals() const {
  expect_real(type_, true);
  if (type_ == ElementType::f32) {
    const auto* floats = reinterpret_cast<const float*>(data());
    return {floats, floats + size()};
  }
  return unpack<double>(
      *this, [&format = info(type_).format](std::uint64_t code) { return format.decode(code); });
}

std::vector<std::int64_t> Tensor::integers() const {
  expect_real(type_, false);
  const int spare = is_signed(type_) ? 64 - info(type_).bits : 0;
  return unpack<std::int64_t>(*this, [spare](std::uint64_t code) {
    return static_cast<std::int64_t>(code << spare) >> spare;
  });
}

Tensor Tensor::clone() const {
  if (is_container(type_)) {
    std::vector<Tensor> copies(items().size());
    std::ranges::transform(items(), copies.begin(), &Tensor::clone);
    return container(type_, std::move(copies));
  }
  Tensor copy(type_, shape_);
  std::ranges::copy(bytes(), copy.data());
  return copy;
}

}  // namespace plumb
