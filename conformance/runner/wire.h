#pragma once

// Messages as bytes, between two processes of one program.

#include <map>
#include <string>
#include <type_traits>
#include <utility>

#include "models/error.h"

namespace plumb::wire {

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

struct Writer {
  std::string bytes;

  void operator()(auto&... values) { (put(values), ...); }

  template <class T>
  void put(T& value) {
    if constexpr (Plain<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else if constexpr (requires { value.fields(*this); }) {
      value.fields(*this);
    } else if constexpr (requires { value.first; }) {
      (*this)(value.first, value.second);
    } else {
      const std::size_t size = value.size();
      put(size);
      if constexpr (std::is_convertible_v<T, std::string_view>) {
        bytes += value;
      } else {
        for (auto& element : value) put(element);
      }
    }
  }
};

// A worker whose memory is corrupt may send anything, so every size is checked.
struct Reader {
  std::string_view bytes;

  void operator()(auto&... values) { (get(values), ...); }

  std::string_view take(std::size_t size) {
    if (size > bytes.size()) fail("a message is cut short");
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  }

  template <class T>
  void get(T& value) {
    if constexpr (Plain<T>) {
      take(sizeof(value)).copy(reinterpret_cast<char*>(&value), sizeof(value));
    } else if constexpr (requires { value.fields(*this); }) {
      value.fields(*this);
    } else {
      std::size_t size = 0;
      get(size);
      if constexpr (std::is_same_v<T, std::string>) {
        value = take(size);
      } else {
        while (size-- > 0) add_element(value);
      }
    }
  }

  template <class Key, class T>
  void add_element(std::map<Key, T>& map) {
    Key key;
    get(key);
    get(map[key]);
  }
  void add_element(auto& list) { get(list.emplace_back()); }
};

std::string encode(auto message) {
  Writer writer;
  writer(message);
  return std::move(writer.bytes);
}

template <class Message>
Message decode(std::string_view bytes) {
  Message message;
  Reader{bytes}(message);
  return message;
}

}  // namespace plumb::wire
