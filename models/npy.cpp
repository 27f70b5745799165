#include "models/npy.h"

#include <algorithm>
#include <cstring>

#include "models/error.h"
#include "models/input_file.h"
#include "models/limits.h"
#include "models/parse_number.h"

namespace plumb {
namespace {

// What follows a key of the header, which is a Python dictionary, without the blanks before it.
std::string_view field(std::string_view header, std::string_view key) {
  const std::string label = text("'{}':", key);
  const std::size_t at = header.find(label);
  if (at == std::string_view::npos) fail("its header has no {}", key);
  return header.substr(std::min(header.find_first_not_of(' ', at + label.size()), header.size()));
}

std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const std::string_view rest = field(header, key);
  const std::size_t end = rest.find(close, 1);
  if (!rest.starts_with(open) || end == std::string_view::npos) {
    fail("its header has '{}' as its {}", one_line(rest.substr(0, 24)), key);
  }
  return rest.substr(1, end - 1);
}

// Such as "<f4": the byte order, the kind and the bytes.
ElementType type_of(std::string_view description) {
  for (const TypeInfo& type : element_types()) {
    const char kind = type.type == ElementType::boolean ? 'b' : type.name.front();
    const bool known =
        type.type == ElementType::boolean || type.name == text("{}{}", kind, type.bits);
    if (known && type.bits >= 8 && description.find_first_of("<>|=") == 0 &&
        description.substr(1) == text("{}{}", kind, type.bits / 8))
      return type.type;
  }
  fail("its type '{}' is not a number that ONNX has", description);
}

Shape shape_of(std::string_view tuple) {
  Shape shape;
  for (const std::string_view part : split(tuple, ',')) {
    const std::string digits = one_line(part);
    if (digits.empty()) continue;
    shape.push_back(parse_number<std::int64_t>(digits).value_or(-1));
    if (shape.back() < 0) fail("'{}' is not an extent", digits);
  }
  limits::check_shape(shape);
  return shape;
}

bool is_first_axis_fastest(std::string_view header) {
  const std::string_view rest = field(header, "fortran_order");
  if (!rest.starts_with("True") && !rest.starts_with("False")) {
    fail("its fortran_order is neither True nor False");
  }
  return rest.starts_with("True");
}

Tensor in_row_major_order(const Tensor& stored) {
  const std::size_t width = info(stored.type()).bits / 8;
  Tensor tensor(stored.type(), stored.shape());
  for (std::int64_t from = 0, count = stored.size(); from < count; ++from) {
    std::int64_t to = 0;
    for (std::int64_t rest = from; const std::int64_t extent : stored.shape()) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(tensor.data() + to * width, stored.data() + from * width, width);
  }
  return tensor;
}

Tensor parse(const InputFile& file) {
  const std::string start = file.read(0, std::min<std::size_t>(file.size(), 12));
  if (start.starts_with("PK")) fail("it is an .npz archive: save the one array with numpy.save");
  if (!start.starts_with("\x93NUMPY") || start.size() < 12) fail("it is not a NumPy array");
  if (start[6] < 1 || start[6] > 3) fail("its version is {}, not 1, 2 or 3", int{start[6]});
  const std::size_t header_at = start[6] == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, &start[8], header_at - 8);
  if (!file.holds(header_at, length)) fail("it ends inside its header");
  const std::string header = file.read(header_at, length);
  const std::string_view description = field(header, "descr", '\'', '\'');
  const ElementType type = type_of(description);
  const Shape shape = shape_of(field(header, "shape", '(', ')'));
  if (const std::size_t size = file.size() - header_at - length; size != byte_size(type, shape)) {
    fail("it holds {} bytes, but {} {} needs {}", size, name_of(type), to_string(shape),
         byte_size(type, shape));
  }
  Tensor tensor(type, shape);
  const std::span bytes = tensor.bytes();
  file.read(header_at + length, bytes);
  const std::size_t width = info(type).bits / 8;
  for (std::size_t at = 0; description.front() == '>' && at < bytes.size(); at += width) {
    std::ranges::reverse(bytes.subspan(at, width));
  }
  // To NumPy, any byte but zero is true.
  if (type == ElementType::boolean) {
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});
  }
  return is_first_axis_fastest(header) ? in_row_major_order(tensor) : tensor;
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) { return read_naming(path, parse); }

}  // namespace plumb
