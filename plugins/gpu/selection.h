#pragma once

// Which OpenCL device "GPU" means. A broken driver must never end in a green run on an emulator.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace plumb::gpu {

struct Candidate {
  std::string platform;
  std::string platform_vendor;
  std::string name;
  unsigned vendor_id;  // PCI.
  bool real_gpu;
};

// A file under /dev that shows the machine to have a GPU.
struct DeviceNode {
  std::string path;
  std::vector<unsigned> vendor_ids;  // Whose working GPU accounts for it. Empty for anyone's.
};

std::vector<DeviceNode> find_device_nodes(const std::filesystem::path& dev);

// The candidates that are GPU.0, GPU.1 and so on, by index. A `platform` that is not empty picks
// those whose platform's name or vendor contains it. Throws where there is no right answer.
std::vector<std::size_t> select_devices(std::span<const Candidate> candidates,
                                        std::span<const DeviceNode> nodes,
                                        const std::string& platform);

}  // namespace plumb::gpu
