#pragma once

// The plain fields of each record in report.h, listed once for writing and for reading.

namespace plumb {

void case_fields(auto& result, const auto& field) {
  field("type", result.type);
  field("opset", result.opset);
  field("reason", result.reason);
  field("stage", result.stage);
  field("where", result.where);
  field("notes", result.notes);
  field("kernels", result.kernels);
  field("instance", result.instance);
  field("replay", result.replay);
  field("group", result.group);
  field("known", result.known);
}

void heat_map_fields(auto& map, const auto& field) {
  field("down", map.down);
  field("across", map.across);
  field("rows", map.rows);
}

void timing_fields(auto& timing, const auto& field) {
  field("runs", timing.runs);
  field("seconds", timing.seconds);
  field("fastest", timing.fastest);
  field("device_seconds", timing.device_seconds);
  field("first_seconds", timing.first_seconds);
}

void speed_fields(auto& speed, const auto& field) {
  timing_fields(speed.own, field);
  field("operations", speed.operations);
  field("bytes", speed.bytes);
}

void example_fields(auto& element, const auto& field) {
  field("index", element.index);
  field("expected", element.expected);
  field("actual", element.actual);
  field("allowed", element.allowed);
}

void group_fields(auto& group, const auto& field) {
  field("title", group.title);
  field("common", group.common);
  field("count", group.count);
  field("known", group.known);
  field("reproducer", group.reproducer);
}

void expectation_fields(auto& entry, const auto& field) {
  field("line", entry.line);
  field("pattern", entry.pattern);
  field("kinds", entry.kinds);
  field("reason", entry.reason);
  field("matched", entry.matched);
  field("failed", entry.failed);
  field("passed", entry.passed);
  field("passes", entry.passes);
}

void device_fields(auto& device, const auto& field) {
  field("name", device.name);
  field("hardware", device.hardware);
  field("driver", device.driver);
  field("emulated", device.emulated);
  field("properties", device.properties);
}

void run_fields(auto& run, const auto& field) {
  field("version", run.version);
  field("started", run.started);
  field("seconds", run.seconds);
  field("host", run.host);
  field("seed", run.seed);
  field("level", run.level);
  field("profile", run.profile);
  field("config", run.config);
  field("selection", run.selection);
  field("files", run.files);
  field("shard", run.shard.index);
  field("shards", run.shard.count);
  field("listed", run.listed);
  field("digest", run.digest);
  field("timed_seconds", run.timed_seconds);
  field("against", run.against);
}

}  // namespace plumb
