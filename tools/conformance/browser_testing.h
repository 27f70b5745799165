#pragma once

// For tests: headless Chromium, driven over the DevTools protocol on a pipe.

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "models/testing.h"

namespace plumb {

class Browser {
 public:
  using Json = nlohmann::json;

  // Throws Unsupported if there is no `chromium` on the path.
  Browser() {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int pipe_end : {3, 4}) posix_spawn_file_actions_adddup2(&actions, ends[1], pipe_end);
    // No name resolves, so neither a page nor the browser itself reaches a network.
    std::vector<std::string> words{"chromium",
                                   "--headless",
                                   "--no-sandbox",
                                   "--disable-gpu",
                                   "--log-level=3",
                                   "--remote-debugging-pipe",
                                   "--disable-background-networking",
                                   "--no-proxy-server",
                                   "--host-resolver-rules=MAP * ~NOTFOUND",
                                   "--window-size=1400,1000",
                                   "--user-data-dir=" + profile_.path.string()};
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    const int error =
        posix_spawnp(&process_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    stream_.reset(fdopen(ends[0], "r"));
    if (error != 0) fail<Unsupported>("there is no chromium on the path");
    const Json target = call("Target.createTarget", {{"url", "about:blank"}})["targetId"];
    session_ =
        call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})["sessionId"];
    for (const char* domain : {"Page", "Runtime", "Network", "Log"})
      call(text("{}.enable", domain));
    call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
  }
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser() {
    stream_.reset();  // It closes with its pipe.
    waitpid(process_, nullptr, 0);
  }

  Json call(const std::string& method, const Json& parameters = Json::object()) {
    Json request{{"id", ++last_id_}, {"method", method}, {"params", parameters}};
    if (!session_.empty()) request["sessionId"] = session_;
    const std::string bytes = request.dump();
    send(fileno(stream_.get()), bytes.c_str(), bytes.size() + 1, MSG_NOSIGNAL);
    Json reply;
    while (reply = receive(), reply.value("id", 0) != last_id_) {
    }
    if (reply.contains("error")) fail("{}: {}", method, reply["error"].dump());
    return reply["result"];
  }

  // Does something that loads a page, and waits for that.
  void load(const std::function<void()>& action) {
    loaded_ = false;
    action();
    while (!loaded_) receive();
  }

  void open(const std::string& path) {
    load([&] { call("Page.navigate", {{"url", "file://" + path}}); });
  }

  // The value of a script, once the page has dealt with the events that are due.
  Json evaluate(const std::string& script) {
    const Json result = call(
        "Runtime.evaluate",
        {{"expression", text("new Promise(done => setTimeout(done, 20)).then(() => {})", script)},
         {"awaitPromise", true},
         {"returnByValue", true}});
    if (result.contains("exceptionDetails")) fail("{}: {}", script, result.dump());
    return result["result"].value("value", Json());
  }

  std::string text_of(const std::string& selector) {
    return evaluate(text("document.querySelector('{}').innerText", selector));
  }

  // A character, or Tab, Enter or Escape.
  void press(const std::string& key) {
    const std::map<std::string, int> codes{{"Tab", 9}, {"Enter", 13}, {"Escape", 27}};
    Json event{{"type", "keyDown"}, {"key", key}};
    if (codes.contains(key)) event["windowsVirtualKeyCode"] = codes.at(key);
    if (key.size() == 1 || key == "Enter") event["text"] = key == "Enter" ? "\r" : key;
    call("Input.dispatchKeyEvent", event);
    event["type"] = "keyUp";
    call("Input.dispatchKeyEvent", event);
  }

  // Exceptions, warnings, dialogs, and requests for anything but a page.
  std::vector<std::string> troubles;

 private:
  Json receive() {
    std::string bytes;
    for (int c = 0; (c = std::getc(stream_.get())) != '\0'; bytes += static_cast<char>(c)) {
      if (c == EOF) fail("chromium has ended");
    }
    Json message = Json::parse(bytes);
    const std::string event = message.value("method", "");
    loaded_ = loaded_ || event == "Page.loadEventFired";
    if (event == "Page.javascriptDialogOpening") fail("a dialog opened: {}", bytes);
    if (event == "Runtime.exceptionThrown" || event == "Log.entryAdded" ||
        (event == "Network.requestWillBeSent" && message["params"]["type"] != "Document")) {
      troubles.push_back(bytes);
    }
    return message;
  }

  ScratchFolder profile_;
  pid_t process_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
  std::string session_;
  int last_id_ = 0;
  bool loaded_ = false;
};

}  // namespace plumb
