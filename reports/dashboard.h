#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace plumb {

struct DashboardSize {
  std::size_t nights;
  std::size_t devices;
  std::size_t damaged;  // Reports that were left out for that.
};

// Writes index.html, and a page for each earlier night, from the reports anywhere below a folder.
// `skipped` is told of each JSON file that is left out. Throws if none is left.
DashboardSize write_dashboard(const std::filesystem::path& reports,
                              const std::filesystem::path& site,
                              const std::function<void(std::string_view why)>& skipped);

}  // namespace plumb
