// OpenVINO, through its C interface.

#include <openvino/c/openvino.h>

#include <algorithm>
#include <array>

#include "models/error.h"
#include "plugins/outside/runtime.h"

namespace plumb::outside {
namespace {

constexpr const char* precision_key = "INFERENCE_PRECISION_HINT";

using TypePair = std::pair<ElementType, ov_element_type_e>;
constexpr std::array<TypePair, 20> type_pairs{{
    {ElementType::f32, F32},       {ElementType::f16, F16},         {ElementType::bf16, BF16},
    {ElementType::f64, F64},       {ElementType::boolean, BOOLEAN}, {ElementType::i4, I4},
    {ElementType::i8, I8},         {ElementType::i16, I16},         {ElementType::i32, I32},
    {ElementType::i64, I64},       {ElementType::u2, U2},           {ElementType::u4, U4},
    {ElementType::u8, U8},         {ElementType::u16, U16},         {ElementType::u32, U32},
    {ElementType::u64, U64},       {ElementType::f8e4m3fn, F8E4M3}, {ElementType::f8e5m2, F8E5M3},
    {ElementType::f4e2m1, F4E2M1}, {ElementType::f8e8m0, F8E8M0},
}};

ov_element_type_e to_openvino(std::int32_t type) {
  const auto found = std::ranges::find(
      type_pairs, type, [](const TypePair& pair) { return static_cast<std::int32_t>(pair.first); });
  if (found != type_pairs.end()) return found->second;
  fail<Unsupported>("OpenVINO's C interface cannot carry values of ONNX's type {}", type);
}

// OpenVINO computes a whole model in one precision: ask for the widest that the model holds.
std::string precision_under_test(const OnnxModel& model) {
  const auto holds = [&](ElementType type) {
    return std::ranges::contains(model.types, static_cast<std::int32_t>(type));
  };
  if (holds(ElementType::f64)) return "f64";
  if (holds(ElementType::f32) || holds(ElementType::f16) == holds(ElementType::bf16)) return "f32";
  return holds(ElementType::f16) ? "f16" : "bf16";
}

// Each function is looked up where it is called, which costs nothing beside a compilation.
#define OV(name) PLUMB_FUNCTION(library_, ov_##name)

class Caller {
 protected:
  template <class Object>
  using Owned = std::unique_ptr<Object, void (*)(Object*)>;

  explicit Caller(Library library) : library_(std::move(library)) {}

  void check(ov_status_e status) const {
    if (status == OK) return;
    // Its own check of the arguments leaves an earlier call's message in place.
    const char* last = status == INVALID_C_PARAM ? nullptr : OV(get_last_err_msg)();
    const std::string message = last == nullptr ? OV(get_error_info)(status) : take(last);
    // Its reader ends every message with a summary that hides the cause.
    const std::size_t end =
        message.contains("No conversion rule") ? message.size() : message.find("Summary:");
    refuse(message.substr(0, end), status == NOT_IMPLEMENTED);
  }

  [[nodiscard]] std::string take(const char* words) const {
    std::string copy = words;
    OV(free)(words);
    return copy;
  }

  template <class Object, class Function, class... Arguments>
  Owned<Object> make(void (*release)(Object*), Function function, Arguments... arguments) const {
    Object* object = nullptr;
    check(function(arguments..., &object));
    return {object, release};
  }

  template <class Function, class... Arguments>
  std::string property(Function function, Arguments... arguments) const {
    char* value = nullptr;
    check(function(arguments..., &value));
    return take(value);
  }

  Library library_;
};

class OpenVinoModel : public Session, Caller {
 public:
  OpenVinoModel(const Library& library, Owned<ov_compiled_model_t> compiled, const OnnxModel& model,
                const std::string& precision)
      : Caller(library),
        compiled_(std::move(compiled)),
        request_(
            make(OV(infer_request_free), OV(compiled_model_create_infer_request), compiled_.get())),
        inputs_(model.inputs),
        output_count_(model.outputs.size()),
        precision_("precision " + precision) {}

  void run(const Call& call) override {
    call.reply.property(call.reply.context, "kernel", precision_.c_str());
    std::size_t kept = 0;
    check(OV(compiled_model_inputs_size)(compiled_.get(), &kept));
    for (std::size_t i = 0; i < kept; ++i) {
      Operand input = call.inputs[kept == call.inputs.size() ? i : source_of(i, call.inputs)];
      const auto tensor =
          make(OV(tensor_free), OV(tensor_create_from_host_ptr), to_openvino(input.type),
               ov_shape_t{std::ssize(input.shape), input.shape.data()}, input.bytes.data());
      check(OV(infer_request_set_input_tensor_by_index)(request_.get(), i, tensor.get()));
    }
    // On one thread its blocking call swallows errors, and a later model then crashes.
    check(OV(infer_request_start_async)(request_.get()));
    check(OV(infer_request_wait)(request_.get()));
    for (std::size_t i = 0; i < output_count_; ++i) deliver(i, call);
  }

 private:
  [[nodiscard]] bool has_input(const std::string& name) const {
    ov_output_const_port_t* port = nullptr;
    if (OV(compiled_model_input_by_name)(compiled_.get(), name.c_str(), &port) != OK) return false;
    OV(output_const_port_free)(port);
    return true;
  }

  // Its reader drops an input that nothing needs, and renames one that becomes an output.
  [[nodiscard]] std::size_t source_of(std::size_t index, std::span<const Operand> given) const {
    const auto port =
        make(OV(output_const_port_free), OV(compiled_model_input_by_index), compiled_.get(), index);
    const auto named = std::ranges::find(inputs_, property(OV(port_get_any_name), port.get()));
    if (named != inputs_.end()) return named - inputs_.begin();
    ov_partial_shape_t shape{};
    check(OV(port_get_partial_shape)(port.get(), &shape));
    const std::int64_t rank = shape.rank.min;
    OV(partial_shape_free)(&shape);
    std::vector<std::size_t> fitting;
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (std::ssize(given[i].shape) == rank && !has_input(inputs_.at(i))) fitting.push_back(i);
    }
    if (fitting.size() != 1) fail<Unsupported>("cannot tell which input OpenVINO has renamed");
    return fitting.front();
  }

  void deliver(std::size_t index, const Call& call) const {
    const auto tensor =
        make(OV(tensor_free), OV(infer_request_get_output_tensor_by_index), request_.get(), index);
    ov_element_type_e type{};
    check(OV(tensor_get_element_type)(tensor.get(), &type));
    const auto pair = std::ranges::find(type_pairs, type, &TypePair::second);
    if (pair == type_pairs.end()) fail("output {} has a type that ONNX lacks", index);
    ov_shape_t extents{};
    // It takes the rank of a scalar for a bad argument.
    const ov_status_e status = OV(tensor_get_shape)(tensor.get(), &extents);
    if (status != INVALID_C_PARAM) check(status);
    const Shape shape(extents.dims, extents.dims + extents.rank);
    OV(shape_free)(&extents);
    void* data = nullptr;
    check(OV(tensor_data)(tensor.get(), &data));
    call.deliver(index, {static_cast<std::int32_t>(pair->first),
                         shape,
                         {static_cast<std::byte*>(data), byte_size(pair->first, shape)}});
  }

  Owned<ov_compiled_model_t> compiled_;
  Owned<ov_infer_request_t> request_;
  std::vector<std::string> inputs_;
  std::size_t output_count_;
  std::string precision_;
};

class OpenVino : public Runtime, Caller {
 public:
  explicit OpenVino(const OpenOptions& options)
      : Caller(Library(options, "openvino")),
        core_(make(OV(core_free), OV(core_create))),
        device_(options.properties.contains("DEVICE") ? options.property("DEVICE") : "CPU"),
        precision_(options.property(precision_key)),
        hardware_(device_property("FULL_DEVICE_NAME")) {
    Properties properties = options.properties;
    properties.erase("LIBRARY");
    properties.erase("DEVICE");
    if (device_ == "CPU") {
      properties.emplace("INFERENCE_NUM_THREADS", text("{}", options.threads));
      // Every worker process would pin its threads to the same cores.
      properties.emplace("ENABLE_CPU_PINNING", "NO");
    }
    for (const auto& [key, value] : properties) {
      check(
          OV(core_set_property)(core_.get(), device_.c_str(), key.c_str(), value.c_str(), nullptr));
    }
  }

  [[nodiscard]] Properties describe() const override {
    ov_version_t version{};
    check(OV(get_openvino_version)(&version));
    const std::string driver = text("OpenVINO {}", split(version.buildNumber, '-').front());
    OV(version_free)(&version);
    return {{"hardware", one_line(hardware_)}, {"driver", driver}, {"DEVICE", device_}};
  }

  std::unique_ptr<Session> load(const OnnxModel& model) override {
    std::ranges::for_each(model.types, to_openvino);
    const std::string asked = precision_.empty() ? precision_under_test(model) : precision_;
    if (lacking_.contains(asked)) throw Unsupported(lacking_[asked]);
    Owned<ov_compiled_model_t> compiled = compile(model, asked);
    // Virtual devices, such as AUTO, do not tell.
    char* told = nullptr;
    const bool tells = OV(compiled_model_get_property)(compiled.get(), precision_key, &told) == OK;
    const std::string effective = tells ? take(told) : "unknown";
    // A processor without f16 takes bf16 in its place, which says nothing about f16 kernels.
    if (tells && precision_.empty() && effective != asked && effective != "f32") {
      lack(asked, "it would use " + effective);
    }
    return std::make_unique<OpenVinoModel>(library_, std::move(compiled), model, effective);
  }

 private:
  Owned<ov_compiled_model_t> compile(const OnnxModel& model, const std::string& precision) try {
    const auto read = make(OV(model_free), OV(core_read_model_from_memory_buffer), core_.get(),
                           model.bytes.data(), model.bytes.size(), nullptr);
    ov_compiled_model_t* compiled = nullptr;
    check(OV(core_compile_model)(core_.get(), read.get(), device_.c_str(), 2, &compiled,
                                 precision_key, precision.c_str()));
    return {compiled, OV(compiled_model_free)};
  } catch (const Error& error) {
    if (std::string_view(error.what()).contains(precision_key)) lack(precision, error.what());
    throw;
  }

  [[noreturn]] void lack(const std::string& precision, const std::string& why) {
    lacking_[precision] = text("{} does not compute in {}: {}", device_, precision, why);
    throw Unsupported(lacking_[precision]);
  }

  [[nodiscard]] std::string device_property(const char* key) const {
    return property(OV(core_get_property), core_.get(), device_.c_str(), key);
  }

  Owned<ov_core_t> core_;
  std::string device_;
  std::string precision_;  // The user's, in place of each model's own.
  std::string hardware_;
  Properties lacking_;  // Why it cannot compute in a precision, once that has been tried.
};

}  // namespace

std::unique_ptr<Runtime> open_runtime(const OpenOptions& options) {
  return std::make_unique<OpenVino>(options);
}

}  // namespace plumb::outside

PLUMB_EXPORT_RUNTIME("OPENVINO")
