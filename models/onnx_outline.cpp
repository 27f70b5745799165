// Protocol Buffers would parse every weight into a string, from which it would be copied again. So
// the messages that lead to tensors are walked here, and only what remains of them is parsed.

#include <limits>

#include "models/error.h"
#include "models/limits.h"
#include "models/onnx_file.h"

namespace plumb {
namespace {

struct Damage : Error {
  using Error::Error;
};

enum class Kind : std::uint8_t { other, model, graph, function, node, attribute, tensor };

enum WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

Kind kind_of_field(Kind message, std::uint64_t number) {
  using namespace onnx;
  using enum Kind;
  if (message == model && number == ModelProto::kGraphFieldNumber) return graph;
  if (message == model && number == ModelProto::kFunctionsFieldNumber) return function;
  if (message == graph && number == GraphProto::kNodeFieldNumber) return node;
  if (message == graph && number == GraphProto::kInitializerFieldNumber) return tensor;
  if (message == function && number == FunctionProto::kNodeFieldNumber) return node;
  if (message == node && number == NodeProto::kAttributeFieldNumber) return attribute;
  if (message == attribute && number == AttributeProto::kTFieldNumber) return tensor;
  if (message == attribute && number == AttributeProto::kGFieldNumber) return graph;
  return other;
}

void append_varint(std::uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  bytes += static_cast<char>(number);
}

// Offsets in the file.
struct Field {
  std::size_t start = 0;
  std::size_t contents = 0;
  std::size_t end = 0;
  std::uint64_t tag = 0;

  [[nodiscard]] std::uint64_t number() const { return tag >> 3; }
  [[nodiscard]] bool is_delimited() const { return (tag & 7) == delimited; }
  [[nodiscard]] std::size_t size() const { return end - contents; }
};

class Outliner {
 public:
  explicit Outliner(const InputFile& file) : file_(file) {}

  std::string message(Kind kind, std::size_t from, std::size_t to, int depth) {
    if (kind == Kind::tensor) return tensor(from, to);
    if (kind == Kind::node) limits::check_nodes(++nodes_);
    if (kind == Kind::graph) limits::check_nesting(depth++);
    std::string bytes;
    while (from < to) {
      const Field field = field_at(from, to);
      from = field.end;
      const Kind inner = field.is_delimited() ? kind_of_field(kind, field.number()) : Kind::other;
      if (inner == Kind::other) {
        copy(field.start, field.end, bytes);
        continue;
      }
      const std::string contents = message(inner, field.contents, field.end, depth);
      append_varint(field.tag, bytes);
      append_varint(contents.size(), bytes);
      bytes += contents;
    }
    return bytes;
  }

 private:
  static constexpr std::size_t window_size = 4096;

  // A tensor with one large run of data, and nothing at odds with it, refers to that run instead.
  std::string tensor(std::size_t from, std::size_t to) {
    using Proto = onnx::TensorProto;
    std::string bytes;
    Field data;
    for (std::size_t at = from; at < to;) {
      const Field field = field_at(at, to);
      at = field.end;
      const bool is_data = field.number() == Proto::kRawDataFieldNumber ||
                           field.number() == Proto::kFloatDataFieldNumber ||
                           field.number() == Proto::kDoubleDataFieldNumber;
      if (data.tag == 0 && is_data && field.is_delimited() && field.size() > window_size) {
        data = field;
      } else {
        copy(field.start, field.end, bytes);
      }
    }
    if (data.tag == 0) return bytes;
    Proto proto;
    const bool plain =
        proto.ParseFromString(bytes) && !has_inline_data(proto) && !proto.has_raw_data() &&
        proto.data_location() != Proto::EXTERNAL &&
        (data.number() == Proto::kRawDataFieldNumber ||
         proto.data_type() ==
             (data.number() == Proto::kFloatDataFieldNumber ? Proto::FLOAT : Proto::DOUBLE));
    if (!plain) return file_.read(from, to - from);
    refer_to(file_.path().filename(), proto, {{data.contents, data.size()}});
    return proto.SerializeAsString();
  }

  Field field_at(std::size_t at, std::size_t end) {
    Field field{.start = at};
    field.tag = read_varint(at, end);
    if (field.number() == 0) fail<Damage>("no field starts at byte {}", field.start);
    std::uint64_t size = 0;
    switch (field.tag & 7) {
      case varint: read_varint(at, end); break;
      case fixed64: size = 8; break;
      case delimited: size = read_varint(at, end); break;
      case fixed32: size = 4; break;
      default: fail<Damage>("no field starts at byte {}", field.start);
    }
    if (size > end - at) {
      fail<Damage>("the field at byte {} has {} bytes, but {} ends after {} of them", field.start,
                   size, end == file_.size() ? "the file" : "its message", end - at);
    }
    field.contents = at;
    field.end = at + size;
    return field;
  }

  std::uint64_t read_varint(std::size_t& at, std::size_t end) {
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64 && at < end; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(window_at(at++).front());
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
    fail<Damage>("a number does not end by byte {}", at);
  }

  void copy(std::size_t from, std::size_t to, std::string& bytes) {
    while (from < to) {
      const std::string_view part = window_at(from).substr(0, to - from);
      bytes += part;
      from += part.size();
    }
  }

  // At least one byte.
  std::string_view window_at(std::size_t offset) {
    if (offset < window_start_ || offset - window_start_ >= window_.size()) {
      window_ = file_.read(offset, std::min(window_size, file_.size() - offset));
      window_start_ = offset;
    }
    return std::string_view(window_).substr(offset - window_start_);
  }

  const InputFile& file_;
  std::string window_;
  std::size_t window_start_ = 0;
  std::int64_t nodes_ = 0;
};

void parse(const InputFile& file, Kind kind, std::string_view what,
           google::protobuf::MessageLite& proto) {
  if (file.size() == 0) fail("it is empty");
  if (file.size() > std::numeric_limits<int>::max()) {
    fail("an ONNX file cannot exceed 2 GiB; larger weights go into external data");
  }
  try {
    if (!proto.ParseFromString(Outliner(file).message(kind, 0, file.size(), 0))) {
      throw Damage("a field does not hold what its number says");
    }
  } catch (const Damage& damage) {
    fail("it is not an ONNX {}, or it is damaged: {}", what, damage.what());
  }
}

}  // namespace

void parse_outline(const InputFile& file, onnx::ModelProto& proto) {
  parse(file, Kind::model, "model", proto);
}

void parse_outline(const InputFile& file, onnx::TensorProto& proto) {
  parse(file, Kind::tensor, "tensor", proto);
}

void parse_outline(const InputFile& file, onnx::SequenceProto& proto) {
  parse(file, Kind::other, "sequence", proto);
}

void parse_outline(const InputFile& file, onnx::OptionalProto& proto) {
  parse(file, Kind::other, "optional", proto);
}

}  // namespace plumb
