// The device's side of the C interface.

#include <algorithm>
#include <mutex>
#include <utility>

#include "models/error.h"
#include "models/onnx_io.h"
#include "plugins/sdk/device.h"
#include "plugins/sdk/hosted.h"

namespace plumb::sdk {
namespace {

// A host compiles what it has just asked about, so the model of the last query is kept.
class Decoded {
 public:
  explicit Decoded(const plumb_model& given)
      : bytes_(bytes_of(given)),
        weights_(views(given.weights, given.weight_count)),
        model_(decode_model(bytes_, weights_)) {
    bind_hosted_nodes(model_.graph, {given.custom_nodes, given.custom_node_count});
  }

  // Weights are only borrowed, so those at the same place are the same.
  [[nodiscard]] bool is(const plumb_model& given) const {
    const auto same = [](const Tensor& a, const Tensor& b) {
      return a.data() == b.data() && a.type() == b.type() && a.shape() == b.shape() &&
             is_numeric(a.type());
    };
    return given.custom_node_count == 0 && bytes_ == bytes_of(given) &&
           std::ranges::equal(weights_, views(given.weights, given.weight_count), same);
  }

  Model& model() { return model_; }

 private:
  static std::string_view bytes_of(const plumb_model& given) {
    return {static_cast<const char*>(given.bytes), given.byte_count};
  }

  std::string bytes_;
  std::vector<Tensor> weights_;
  Model model_;
};

// What a plumb_device points to.
struct Opened {
  std::unique_ptr<Device> device;
  std::mutex mutex;
  std::unique_ptr<Decoded> queried;

  std::unique_ptr<Decoded> exchange(std::unique_ptr<Decoded> next) {
    const std::scoped_lock lock(mutex);
    return std::exchange(queried, std::move(next));
  }
};

std::string decline_reason(const Device& device, const Node& node, const ValueInfos& values) {
  if (std::string reason = device.decline_reason(node, values); !reason.empty()) return reason;
  for (const Graph* graph : subgraphs(node)) {
    ValueInfos visible = values;
    add_values(*graph, visible);
    for (const Node& inner : graph->nodes) {
      if (std::string reason = decline_reason(device, inner, visible); !reason.empty()) {
        return reason;
      }
    }
  }
  return {};
}

Opened& unwrap(plumb_device* device) { return *reinterpret_cast<Opened*>(device); }
Executable& unwrap(plumb_executable* handle) { return *reinterpret_cast<Executable*>(handle); }

plumb_status open(const plumb_open_options* options, const plumb_reply* reply,
                  plumb_device** device) {
  return guarded(reply, [&] {
    OpenOptions parsed{options->instance, options->threads};
    for (std::size_t i = 0; i < options->properties->count; ++i) {
      parsed.properties[options->properties->keys[i]] = options->properties->values[i];
    }
    const Properties settings = parsed.properties;
    parsed.properties.erase("VERBOSE");
    std::unique_ptr<Device> opened = open_device(parsed);
    opened->trace = start_trace(plumb_get_plugin()->name, settings);
    if (opened->trace) {
      for (const auto& [key, value] : opened->describe())
        opened->trace(text("has {}={}", key, value));
    }
    *device = reinterpret_cast<plumb_device*>(new Opened{std::move(opened)});
  });
}

plumb_status describe(plumb_device* device, const plumb_reply* reply) {
  return guarded(reply, [&] {
    for (const auto& [key, value] : unwrap(device).device->describe()) {
      reply->property(reply->context, key.c_str(), value.c_str());
    }
  });
}

plumb_status query(plumb_device* device, const plumb_model* model, const plumb_reply* reply) {
  return guarded(reply, [&] {
    try {
      auto decoded = std::make_unique<Decoded>(*model);
      const Graph& graph = decoded->model().graph;
      ValueInfos values;
      add_values(graph, values);
      for (std::int64_t i = 0; i < std::ssize(graph.nodes); ++i) {
        const std::string reason = decline_reason(*unwrap(device).device, graph.nodes[i], values);
        if (!reason.empty()) reply->decline(reply->context, i, reason.c_str());
      }
      if (model->custom_node_count == 0) unwrap(device).exchange(std::move(decoded));
    } catch (const Unsupported& error) {
      reply->decline(reply->context, -1, error.what());
    }
  });
}

plumb_status compile(plumb_device* device, const plumb_model* model,
                     const plumb_properties* properties, const plumb_reply* reply,
                     plumb_executable** executable) {
  return guarded(reply, [&] {
    if (properties->count > 0) fail("unknown compile property '{}'", properties->keys[0]);
    std::unique_ptr<Decoded> decoded = unwrap(device).exchange(nullptr);
    if (!decoded || !decoded->is(*model)) decoded = std::make_unique<Decoded>(*model);
    *executable = reinterpret_cast<plumb_executable*>(
        unwrap(device).device->compile(std::move(decoded->model())).release());
  });
}

plumb_status run(plumb_executable* executable, const plumb_run_arguments* arguments,
                 const plumb_reply* reply) {
  return guarded(reply, [&] {
    unwrap(executable)
        .run({views(arguments->inputs, arguments->input_count), arguments->guard_bytes, *reply});
  });
}

}  // namespace

plumb_plugin make_plugin(const char* name) {
  return {.struct_size = sizeof(plumb_plugin),
          .abi_major = PLUMB_ABI_MAJOR,
          .abi_minor = PLUMB_ABI_MINOR,
          .name = name,
          .open = open,
          .close = [](plumb_device* device) { delete &unwrap(device); },
          .describe = describe,
          .query = query,
          .compile = compile,
          .run = run,
          .release = [](plumb_executable* executable) { delete &unwrap(executable); }};
}

}  // namespace plumb::sdk
