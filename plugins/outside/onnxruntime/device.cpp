// ONNX Runtime, through its C interface.

#include <algorithm>
#include <array>

#include "models/error.h"
#include "plugins/outside/onnxruntime/api.h"

namespace plumb::outside {
namespace {

// The table only grows, so the oldest version with all that is called here suits the most
// libraries.
constexpr std::uint32_t api_version = 16;

constexpr std::string_view provider_suffix = "ExecutionProvider";
constexpr std::string_view provider_option = "PROVIDER.";

// What it lacks, or finds this machine to lack, and turns down under a general error code, in words
// of its own.
constexpr std::array<std::string_view, 4> gaps{
    "Failed to construct locale", "only *guarantees* support", "is not a registered function/op",
    "fallback to CPU EP has been explicitly disabled"};

std::vector<const char*> pointers(const std::vector<std::string>& words) {
  std::vector<const char*> result(words.size());
  std::ranges::transform(words, result.begin(), &std::string::c_str);
  return result;
}

GraphOptimizationLevel optimization_level(const std::string& name) {
  if (name == "none") return ORT_DISABLE_ALL;
  if (name == "basic") return ORT_ENABLE_BASIC;
  if (name == "extended") return ORT_ENABLE_EXTENDED;
  if (name == "all") return ORT_ENABLE_ALL;
  fail("OPTIMIZATION is none, basic, extended or all, not '{}'", name);
}

const OrtApi& functions_of(const Library& library) {
  const OrtApi* functions = PLUMB_FUNCTION(library, OrtGetApiBase)()->GetApi(api_version);
  if (functions == nullptr) fail("{} is older than version 1.{}", library.path(), api_version);
  return *functions;
}

class OrtModel : public Session {
 public:
  OrtModel(const Api& api, Api::Owned<OrtSession> session, const OnnxModel& model)
      : api_(api),
        session_(std::move(session)),
        inputs_(model.inputs),
        outputs_(model.outputs),
        types_(model.types) {}

  void run(const Call& call) override {
    std::vector<OrtOwnedValue> owned;
    owned.reserve(call.inputs.size() + outputs_.size());
    std::vector<const OrtValue*> inputs;
    std::vector<const char*> names;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      // An optional without a value is one that is not fed.
      if (!owned.emplace_back(to_ort(api_, call.inputs[i]))) continue;
      inputs.push_back(owned.back().get());
      names.push_back(inputs_.at(i).c_str());
    }
    std::vector<OrtValue*> outputs(outputs_.size());
    api_.check(api_->Run(session_.get(), nullptr, names.data(), inputs.data(), inputs.size(),
                         pointers(outputs_).data(), outputs.size(), outputs.data()));
    for (OrtValue* output : outputs) owned.emplace_back(output, api_->ReleaseValue);
    for (std::size_t i = 0; i < outputs.size(); ++i) deliver(api_, outputs[i], types_[i], i, call);
  }

 private:
  Api api_;
  Api::Owned<OrtSession> session_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::vector<std::int32_t> types_;
};

class OnnxRuntime : public Runtime {
 public:
  explicit OnnxRuntime(const OpenOptions& options)
      : library_(options, "onnxruntime"),
        api_(functions_of(library_)),
        environment_(
            api_.make(api_->ReleaseEnv, api_->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "plumbline")),
        options_(api_.make(api_->ReleaseSessionOptions, api_->CreateSessionOptions)) {
    api_.check(api_->DisableTelemetryEvents(environment_.get()));
    std::vector<std::string> keys;
    std::vector<std::string> values;
    OpenOptions plain;
    for (const auto& [key, value] : options.properties) {
      if (key.starts_with(provider_option)) {
        keys.push_back(key.substr(provider_option.size()));
        values.push_back(value);
      } else if (key.contains('.')) {
        configure(key, value);
      } else {
        plain.properties[key] = value;
      }
    }
    plain.allow_only({"LIBRARY", "OPTIMIZATION", "PROVIDER"});
    if (plain.properties.contains("OPTIMIZATION")) level_ = plain.property("OPTIMIZATION");
    if (plain.properties.contains("PROVIDER"))
      provider_ = find_provider(plain.property("PROVIDER"));
    api_.check(api_->SetSessionGraphOptimizationLevel(options_.get(), optimization_level(level_)));
    api_.check(api_->SetIntraOpNumThreads(options_.get(), options.threads));
    // Threads that spin between runs would take the processor from the reference.
    if (!options.properties.contains("session.intra_op.allow_spinning")) {
      configure("session.intra_op.allow_spinning", "0");
    }
    if (provider_ != "CPU") {
      configure("session.disable_cpu_ep_fallback", "1");
      append_provider(pointers(keys), pointers(values));
    } else if (!keys.empty()) {
      fail("the CPU provider has no option '{}'", keys.front());
    }
  }

  [[nodiscard]] Properties describe() const override {
    const char* version = PLUMB_FUNCTION(library_, OrtGetApiBase)()->GetVersionString();
    return {{"hardware", provider_ == "CPU" ? sdk::processor_name() : provider_ + " provider"},
            {"driver", text("ONNX Runtime {}", version)},
            {"PROVIDER", provider_},
            {"OPTIMIZATION", level_}};
  }

  std::unique_ptr<Session> load(const OnnxModel& model) override {
    return std::make_unique<OrtModel>(
        api_,
        api_.make(api_->ReleaseSession, api_->CreateSessionFromArray, environment_.get(),
                  model.bytes.data(), model.bytes.size(), options_.get()),
        model);
  }

 private:
  void configure(const std::string& key, const std::string& value) {
    api_.check(api_->AddSessionConfigEntry(options_.get(), key.c_str(), value.c_str()));
  }

  // Its name as the library spells it, without the suffix.
  [[nodiscard]] std::string find_provider(const std::string& wanted) const {
    char** list = nullptr;
    int count = 0;
    api_.check(api_->GetAvailableProviders(&list, &count));
    std::vector<std::string> names(list, list + count);
    api_.check(api_->ReleaseAvailableProviders(list, count));
    for (std::string& name : names) {
      const bool in_full = lower_case(name) == lower_case(wanted);
      if (name.ends_with(provider_suffix)) name.resize(name.size() - provider_suffix.size());
      if (in_full || lower_case(name) == lower_case(wanted)) return name;
    }
    fail("{} has no provider '{}'; it has {}", library_.path(), wanted, join(names, ", "));
  }

  // Three providers have calls of their own. The rest are appended by name.
  void append_provider(const std::vector<const char*>& keys,
                       const std::vector<const char*>& values) {
    const auto append = [&](auto release, auto create, auto update, auto add) {
      const auto settings = api_.make(release, create);
      api_.check(update(settings.get(), keys.data(), values.data(), keys.size()));
      api_.check(add(options_.get(), settings.get()));
    };
    if (provider_ == "CUDA") {
      append(api_->ReleaseCUDAProviderOptions, api_->CreateCUDAProviderOptions,
             api_->UpdateCUDAProviderOptions, api_->SessionOptionsAppendExecutionProvider_CUDA_V2);
    } else if (provider_ == "Tensorrt") {
      append(api_->ReleaseTensorRTProviderOptions, api_->CreateTensorRTProviderOptions,
             api_->UpdateTensorRTProviderOptions,
             api_->SessionOptionsAppendExecutionProvider_TensorRT_V2);
    } else if (provider_ == "Dnnl") {
      append(api_->ReleaseDnnlProviderOptions, api_->CreateDnnlProviderOptions,
             api_->UpdateDnnlProviderOptions, api_->SessionOptionsAppendExecutionProvider_Dnnl);
    } else {
      const std::string name = provider_ + std::string(provider_suffix);
      api_.check(api_->SessionOptionsAppendExecutionProvider(
          options_.get(), name.c_str(), keys.data(), values.data(), keys.size()));
    }
  }

  Library library_;
  Api api_;
  Api::Owned<OrtEnv> environment_;
  Api::Owned<OrtSessionOptions> options_;
  std::string provider_ = "CPU";
  std::string level_ = "all";
};

}  // namespace

void Api::check(OrtStatus* status) const {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned(status, functions_->ReleaseStatus);
  const std::string_view message = functions_->GetErrorMessage(status);
  refuse(message, functions_->GetErrorCode(status) == ORT_NOT_IMPLEMENTED ||
                      std::ranges::any_of(gaps, [&](auto gap) { return message.contains(gap); }));
}

std::unique_ptr<Runtime> open_runtime(const OpenOptions& options) {
  return std::make_unique<OnnxRuntime>(options);
}

}  // namespace plumb::outside

PLUMB_EXPORT_RUNTIME("ONNXRUNTIME")
