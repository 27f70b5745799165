#pragma once

#include "tools/conformance/testing.h"

namespace plumb {

// Twelve small convolutions. A fault of the test device strikes the three with three channels.
class Nights : public Program {
 protected:
  static std::string id(int channels, int width) {
    return text("Conv-22/X=f32:1x2x{}/W=f32:{}x2x1/fill=ints", width, channels);
  }

  [[nodiscard]] std::string served(std::string_view fault, int most_channels = 5) const {
    std::string ids;
    for (int channels = 2; channels <= most_channels; ++channels) {
      for (const int width : {4, 5, 6}) ids += id(channels, width) + ",";
    }
    return text("{} --device misbehaving --config 'FAULT={}' --filter {} ",
                test_device("misbehaving"), fault, ids);
  }

  [[nodiscard]] std::string device(std::string_view fault, int most_channels = 5) const {
    return served(fault, most_channels) + "--jobs 1 --shrink 0 ";
  }

  // Writes a report as if the device had not been told to misbehave, on a day of January 2030.
  void night(const std::string& name, int day, const std::string& arguments) {
    ASSERT_LE(conformance(arguments), 1) << err;
    report["run"]["config"] = nlohmann::json::object();
    report["run"]["started"] = text("2030-01-{:02}T02:00:00Z", day);
    write_file(folder / name, report.dump(2));
  }

  [[nodiscard]] std::string file(std::string_view name) const { return read_file(folder / name); }

  // A test folder whose name is markup in every language.
  static constexpr std::string_view hostile =
      "<img src=x onerror=alert(1)>`|]]>&\"'$(touch owned)\x1b\n<!--<script>";

  std::string hostile_run() {
    EXPECT_EQ(shell("conformance export --to cases --filter " + id(3, 4)), 0) << err;
    const std::filesystem::path cases = folder / "cases";
    std::filesystem::rename(std::filesystem::directory_iterator(cases)->path(), cases / hostile);
    return test_device("misbehaving") + " --device misbehaving --config FAULT=throw --cases cases ";
  }
};

}  // namespace plumb
