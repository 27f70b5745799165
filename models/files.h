#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace plumb {

std::string read_file(const std::filesystem::path& path);

// Replaces the file whole or not at all. Creates missing folders.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// Throws now what write_file would throw after the work is done. Leaves the file as it is.
void expect_writable(const std::filesystem::path& path);

// The program or shared library that holds this code.
std::filesystem::path path_of_this_binary();

}  // namespace plumb
