#pragma once

// The GPU device's tuned kernels, each of which the standard level must reach.

#include <set>

#include "tools/conformance/testing.h"

namespace plumb {

// "Conv f32 direct" for each kernel of each case, by the type of its first operand.
inline std::set<std::string> kernels_reached(const nlohmann::json& report) {
  std::set<std::string> reached;
  for (const auto& result : report["cases"]) {
    const auto id = result["id"].get<std::string>();
    const std::size_t first = id.find('=') + 1;
    const std::string type = id.substr(first, id.find(':', first) - first);
    for (const auto& kernel : result.value("kernels", std::vector<std::string>())) {
      reached.insert(text("{} {} {}", result["op"].get<std::string>(), type, kernel));
    }
  }
  return reached;
}

// As regular expressions, for a value of the property PRODUCTS.
inline std::vector<std::string> gpu_kernels(const std::string& products) {
  std::vector<std::string> all;
  const auto add = [&](std::string_view users, std::initializer_list<std::string_view> kernels) {
    for (const std::string_view user : split(users, ',')) {
      for (const std::string_view kernel : kernels) all.push_back(text("{} {}", user, kernel));
    }
  };
  constexpr std::string_view quantized = "ConvInteger .8,QLinearConv .8";
  add("Conv f32,Conv f16,Conv bf16", {"direct"});
  add(quantized, {"direct"});
  add("Conv f32,Conv f16",
      {"direct_3x3_stride1_channels1", "direct_3x3_stride2_channels1",
       "direct_5x5_stride1_channels1", "direct_5x5_stride2_channels1",
       "direct_7x7_stride1_channels1", "direct_3x3_stride1_channels4",
       "direct_3x3_stride1_channels8", "direct_3x3_stride2_channels8",
       "direct_3x3_stride1_channels1_aligned", "direct_5x5_stride1_channels1_aligned",
       "direct_7x7_stride1_channels1_aligned", "direct_3x3_stride1_channels4_aligned"});
  if (products == "serial") {
    add("Conv f32,Conv f16,Conv bf16,ConvTranspose f32,DeformConv f32,MatMul f32,Gemm f32",
        {"serial_.*"});
    add(quantized, {"serial_.*"});
    return all;
  }
  const std::initializer_list<std::string_view> tiles{"[a-z_]*_32x64", "[a-z_]*_64x128",
                                                      "[a-z_]*_128x64", ".*_join"};
  add(quantized, tiles);
  add("ConvTranspose f32", tiles);
  add("DeformConv f32", {".*_32x64", ".*_join"});
  if (products == "tiled") {
    add("Conv f32,Conv f16,Conv bf16,MatMul f32,Gemm f32", tiles);
    return all;
  }
  const auto tensor = [](std::string_view tile) {
    return text("tensor_[a-z_]*_{}(_careful)?(_split)?", tile);
  };
  add("Conv f32,Conv f16,Conv bf16,MatMul f32,MatMul f16,MatMul bf16",
      {"[a-z_]*_32x64", "tensor_pack", tensor("64x64"), "tensor_.*_split",
       "tensor_.*[0-9](_split)?", "tensor_.*[0-9](_careful)?"});
  add("Conv f32,Conv f16,Conv bf16", {"tensor_.*[0-9]_careful.*"});
  add("Conv f32,Conv f16", {tensor("64x128")});
  add("Conv f32,Conv f16,MatMul f32,MatMul f16",
      {tensor("32x128"), tensor("128x64"), tensor("256x64"), tensor("64x128_planes"),
       tensor("128x64_planes"), "tensor_.*_planes(_split)?"});
  add("Conv f32,Conv f16,MatMul f32", {"tensor_.*_planes_careful.*"});
  add("Gemm f32", {tensor("128x64"), tensor("256x64")});
  add("Conv f32", {"tensor_block", tensor("128x128_blocks")});
  add("Conv f16,MatMul f16", {"tensor_block", tensor("128x64_blocks")});
  add("Conv f32,Conv f16", {"tensor_.*_blocks_careful.*"});
  add("MatMul f16", {tensor("64x128")});
  return all;
}

inline void expect_every_gpu_kernel(const nlohmann::json& report) {
  const std::set<std::string> reached = kernels_reached(report);
  for (const std::string& kernel : gpu_kernels(report["device"]["properties"]["PRODUCTS"])) {
    EXPECT_TRUE(testing::Matches(testing::Contains(testing::MatchesRegex(kernel)))(reached))
        << "no case reaches " << kernel;
  }
}

}  // namespace plumb
