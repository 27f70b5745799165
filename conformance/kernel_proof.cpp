#include "conformance/kernel_proof.h"

#include <algorithm>
#include <ranges>

#include "models/text.h"
#include "reports/wording.h"

namespace plumb {
namespace {

std::string cases(std::int64_t count) { return counted(count, "case"); }

}  // namespace

KernelProof::KernelProof(const DeviceRecord& device) {
  for (const auto& [key, value] : device.properties) {
    if (key == "custom_layers") layers_ = value;
    configured_ = configured_ || (key.ends_with("CONFIG_FILE") && !value.empty());
  }
  for (const std::string_view layer : split(layers_, ',')) idle_.emplace(layer);
}

// These two suites bring kernels of their own.
bool KernelProof::concerns(std::string_view id) const {
  return is_wanted() && !id.starts_with("extension/") && !id.starts_with("api/");
}

void KernelProof::add(const CaseResult& result) {
  constexpr std::string_view mark = "custom ";
  any_case_ = true;
  std::set<std::string> ran;
  for (const std::string& kernel : result.kernels) {
    const std::size_t start = kernel.find(mark);
    if (start == std::string::npos) continue;
    const std::string described = kernel.substr(start + mark.size());
    std::erase_if(idle_, [&](const std::string& layer) {
      return (described + ",").contains(text(", layer {},", layer));
    });
    ran.insert(described.substr(0, described.find(", global")) +
               (described.ends_with("padded buffers") ? ", padded buffers" : ""));
  }
  for (const std::string& kernel : ran) ++cases_by_kernel_[kernel];
  if (ran.empty() && !result.kernels.empty() && result.status == Status::passed) ++passed_without_;
  const std::size_t refusal = result.reason.find("the custom layer ");
  if (result.status == Status::unsupported && refusal != std::string::npos) {
    ++cases_by_refusal_[one_line(result.reason.substr(refusal))];
  }
}

std::string KernelProof::refusals() const {
  constexpr std::size_t most_shown = 4;
  using Refusal = std::pair<std::string, std::int64_t>;
  std::vector<Refusal> sorted(cases_by_refusal_.begin(), cases_by_refusal_.end());
  std::ranges::stable_sort(sorted, std::greater(), &Refusal::second);
  std::string lines;
  for (const auto& [reason, count] : std::views::take(sorted, most_shown)) {
    lines += text("Not checked in {}: {}.\n", cases(count), reason);
  }
  if (sorted.size() > most_shown) lines += "The report has the other unsupported cases.\n";
  return lines;
}

std::string KernelProof::summary() const {
  if (!any_ran()) {
    return text("no custom kernel ran. The layers are {}{}", layers_,
                cases_by_refusal_.empty()
                    ? ": a layer's name must be the ONNX or IR type of a selected operator"
                    : ". " + one_line(refusals()));
  }
  std::string lines;
  for (const auto& [kernel, count] : cases_by_kernel_) {
    lines += text("Custom kernel {} ran in {}.\n", one_line(kernel), cases(count));
  }
  for (const std::string& layer : idle_) lines += text("Custom layer {} did not run.\n", layer);
  lines += refusals();
  if (passed_without_ > 0)
    lines += text("Built-in kernels alone passed {}.\n", cases(passed_without_));
  return lines;
}

}  // namespace plumb
