/* Plain C against the public header alone: a device that needs no handle, and declines all. */

#include <stdio.h>

#include "plugins/api/plumb_plugin.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static plumb_status open(const plumb_open_options* options, const plumb_reply* reply,
                         plumb_device** device) {
  return PLUMB_OK;
}

static void close(plumb_device* device) { puts("closed"); }

static plumb_status describe(plumb_device* device, const plumb_reply* reply) { return PLUMB_OK; }

static plumb_status query(plumb_device* device, const plumb_model* model,
                          const plumb_reply* reply) {
  reply->decline(reply->context, -1, "no");
  return PLUMB_FAILED;
}

static plumb_status compile(plumb_device* device, const plumb_model* model,
                            const plumb_properties* properties, const plumb_reply* reply,
                            plumb_executable** executable) {
  return PLUMB_FAILED;
}

static plumb_status run(plumb_executable* executable, const plumb_run_arguments* arguments,
                        const plumb_reply* reply) {
  return PLUMB_FAILED;
}

static void release(plumb_executable* executable) {}

/* NOLINTEND(misc-unused-parameters) */

const plumb_plugin* plumb_get_plugin(void) {
  static const plumb_plugin plugin = {sizeof(plumb_plugin),
                                      PLUMB_ABI_MAJOR,
                                      PLUMB_ABI_MINOR,
                                      "HANDLELESS",
                                      open,
                                      close,
                                      describe,
                                      query,
                                      compile,
                                      run,
                                      release};
  return &plugin;
}
