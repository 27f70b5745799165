#include "plugins/gpu/selection.h"

#include <fnmatch.h>

#include <algorithm>
#include <functional>

#include "models/error.h"

namespace plumb::gpu {
namespace fs = std::filesystem;
namespace {

constexpr unsigned nvidia = 0x10de;
constexpr unsigned amd = 0x1002;

template <class Predicate>
std::vector<std::size_t> matching(std::span<const Candidate> candidates, Predicate predicate) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (predicate(candidates[i])) indices.push_back(i);
  }
  return indices;
}

std::vector<std::size_t> on_platform(std::span<const Candidate> candidates, std::string_view word) {
  return matching(candidates, [&](const Candidate& candidate) {
    return lower_case(candidate.platform + " " + candidate.platform_vendor)
        .contains(lower_case(word));
  });
}

std::string platform_list(std::span<const Candidate> candidates) {
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates) {
    if (!std::ranges::contains(names, candidate.platform)) names.push_back(candidate.platform);
  }
  return names.empty() ? "none" : join(names, ", ");
}

}  // namespace

std::vector<DeviceNode> find_device_nodes(const fs::path& dev) {
  // AMD's integrated GPUs make kfd too, and often sit unused beside an NVIDIA card.
  const std::vector<DeviceNode> patterns{{"nvidia[0-9]*", {nvidia}},
                                         {"kfd", {amd, nvidia}},
                                         {"dri/renderD*"},
                                         {"dxg"},
                                         {"mali*"},
                                         {"kgsl-*"},
                                         {"nvhost-gpu"},
                                         {"nvgpu"}};
  std::vector<DeviceNode> nodes;
  for (const auto& [relative, vendor_ids] : patterns) {
    const fs::path pattern = dev / relative;
    std::error_code absent;
    for (const fs::path& file : fs::directory_iterator(pattern.parent_path(), absent)) {
      if (fnmatch(pattern.filename().c_str(), file.filename().c_str(), 0) != 0) continue;
      nodes.emplace_back(file.string(), vendor_ids);
    }
  }
  return nodes;
}

std::vector<std::size_t> select_devices(std::span<const Candidate> candidates,
                                        std::span<const DeviceNode> nodes,
                                        const std::string& platform) {
  if (!platform.empty()) {
    auto chosen = on_platform(candidates, platform);
    if (chosen.empty()) {
      fail("no OpenCL platform with a device matches '{}' (found: {})", platform,
           platform_list(candidates));
    }
    return chosen;
  }

  auto gpus = matching(candidates, std::mem_fn(&Candidate::real_gpu));
  for (const DeviceNode& node : nodes) {
    // An integrated GPU must not stand in for a card whose driver is broken.
    const auto serves = [&](std::size_t i) {
      return node.vendor_ids.empty() ||
             std::ranges::contains(node.vendor_ids, candidates[i].vendor_id);
    };
    if (std::ranges::any_of(gpus, serves)) continue;
    fail(
        "{} exists, but OpenCL does not reach that GPU (platforms with a device: {}): its OpenCL "
        "driver is missing, mismatched or not permitted. To emulate on purpose, add --config "
        "OPENCL_PLATFORM=pocl",
        node.path, platform_list(candidates));
  }
  if (!gpus.empty()) return gpus;

  auto emulators = on_platform(candidates, "pocl");
  if (emulators.empty()) {
    fail("this machine has no GPU, and no PoCL to emulate one (OpenCL platforms: {})",
         platform_list(candidates));
  }
  return emulators;
}

}  // namespace plumb::gpu
