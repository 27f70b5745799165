/* The interface between Plumbline and a device: a shared library that exports plumb_get_plugin.
 *
 * Compatibility. Each struct starts with its size and only ever grows at its end, which raises
 * the minor version. Read a field only if struct_size reaches it. Any other change raises the
 * major version, and the host refuses a plugin whose major version is not its own.
 *
 * Ownership. Nobody frees what the other side allocated. A pointer is valid until the call that
 * it was passed to returns, unless its comment says otherwise. Strings are UTF-8.
 *
 * Threads. Calls may come from any thread and at the same time, also on one executable. The host
 * releases every executable before it closes their device. No exception may leave a call. */

#ifndef PLUMB_PLUGIN_H
#define PLUMB_PLUGIN_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLUMB_ABI_MAJOR 1
#define PLUMB_ABI_MINOR 1

typedef enum plumb_status { PLUMB_OK = 0, PLUMB_FAILED = 1 } plumb_status;

typedef struct plumb_device plumb_device;
typedef struct plumb_executable plumb_executable;

/* A tensor of strings, a sequence or an optional crosses as a serialised ONNX message: a
 * plumb_tensor of rank 1 with one of these types, whose extent counts the bytes. */
enum { PLUMB_TENSOR_PROTO = 66, PLUMB_SEQUENCE_PROTO = 67, PLUMB_OPTIONAL_PROTO = 68 };

/* Dense and row-major, laid out as ONNX's raw_data. The data is aligned to 64 bytes in a
 * conformance run, and always to its element size. */
typedef struct plumb_tensor {
  size_t struct_size;
  int32_t type; /* ONNX's TensorProto.DataType, or one of the above. */
  size_t rank;
  const int64_t* shape;
  void* data;
} plumb_tensor;

typedef struct plumb_properties {
  size_t struct_size;
  size_t count;
  const char* const* keys;
  const char* const* values;
} plumb_properties;

struct plumb_reply;

/* The host's code for a node of an extension's operator. The device calls it with the node's
 * inputs, of type 0 where omitted, and with a reply of its own that has `error` and `output`. */
typedef struct plumb_custom_node {
  size_t struct_size;
  void* context;
  /* States each output through reply->output, and ignores what that returns. It reads no data. */
  plumb_status (*infer)(void* context, size_t input_count, const plumb_tensor* const* inputs,
                        const struct plumb_reply* reply);
  /* Computes the node in host memory. Null unless there is code of the kind that the device names
   * in "extension_code". */
  plumb_status (*execute)(void* context, size_t input_count, const plumb_tensor* const* inputs,
                          const struct plumb_reply* reply);
} plumb_custom_node;

#define PLUMB_CUSTOM_NODE "plumb_custom_node"

typedef struct plumb_model {
  size_t struct_size;
  const void* bytes; /* A serialised ONNX ModelProto. */
  size_t byte_count;
  /* An initializer whose external data has the location "#i" is weights[i]. Their data stays
   * valid until the executable is released, and must not be changed. */
  size_t weight_count;
  const plumb_tensor* const* weights;
  /* A node whose integer attribute PLUMB_CUSTOM_NODE is i has custom_nodes[i], which stays valid
   * until the executable is released. Only a device that describes "extension_code" or
   * "custom_layers" is given any. */
  size_t custom_node_count;
  const plumb_custom_node* const* custom_nodes;
} plumb_model;

/* How a device answers. Pass `context` as the first argument. The host copies each string. */
typedef struct plumb_reply {
  size_t struct_size;
  void* context;
  /* In any call: makes it fail, and says why. Return PLUMB_FAILED afterwards. */
  void (*error)(void* context, const char* message);
  /* In describe: a property of the device. In run: the key "kernel" names code that ran,
   * and "fault" tells of a stray access that the host cannot see, which fails the case.
   * "seconds", a decimal number, is how long the kernels took on the device: see describe. */
  void (*property)(void* context, const char* key, const char* value);
  /* In query: the node at this index of the main graph cannot run. -1 means the whole model.
   * A runtime that cannot be asked in advance may pass on its own "not implemented" in compile or
   * run, and then return PLUMB_FAILED. */
  void (*decline)(void* context, int64_t node, const char* reason);
  /* In run, once for each output of the graph: states its type and shape, and returns the memory
   * to write it to. Null means that the host refuses, and the run must fail. */
  void* (*output)(void* context, size_t index, int32_t type, size_t rank, const int64_t* shape);
} plumb_reply;

typedef struct plumb_open_options {
  size_t struct_size;
  int32_t instance; /* The 1 of "GPU.1". Fail if there is no such device. */
  int32_t threads;  /* Processor threads that the device should use at most; 0 for all. */
  /* Fail on a key that is not known. If the message holds "unknown property 'KEY'", MULTI and
   * HETERO try again without it. For properties in a compile call the host opens the device anew.
   */
  const plumb_properties* properties;
} plumb_open_options;

typedef struct plumb_run_arguments {
  size_t struct_size;
  /* In the order of the graph's inputs. They must not be changed. */
  size_t input_count;
  const plumb_tensor* const* inputs;
  /* If not 0, the host watches this many bytes on each side of every input and output, and has
   * filled the outputs with poison. A device with memory of its own should copy all of that
   * there before it runs and back afterwards, so that the host sees what its kernels did. */
  size_t guard_bytes;
} plumb_run_arguments;

typedef struct plumb_plugin {
  size_t struct_size;
  int32_t abi_major;
  int32_t abi_minor;
  const char* name; /* None of . / : , in it. Valid while the library is loaded. */

  plumb_status (*open)(const plumb_open_options* options, const plumb_reply* reply,
                       plumb_device** device);
  void (*close)(plumb_device* device);

  /* All are optional: "hardware" and "driver"; "emulated", which is "true" when software stands
   * in for the hardware; "instances", how many such devices there are; and "max_processes", how
   * many processes it pays to share this one between. "extension_code" is "cpu" or "reference" if
   * the device runs that code of extensions. "custom_layers" joins by commas the operator types for
   * which it has kernels of its user's; the host expands any other function before the device sees
   * it. A device that describes "PROFILING" can be opened with that property "true", and then
   * tells the "seconds" of each run, without the transfers to and from the host. */
  plumb_status (*describe)(plumb_device* device, const plumb_reply* reply);

  /* What is not declined here must compile and run. Declining is no failure. */
  plumb_status (*query)(plumb_device* device, const plumb_model* model, const plumb_reply* reply);

  /* The properties are empty: see plumb_open_options. */
  plumb_status (*compile)(plumb_device* device, const plumb_model* model,
                          const plumb_properties* properties, const plumb_reply* reply,
                          plumb_executable** executable);

  /* Returns when the outputs are complete. */
  plumb_status (*run)(plumb_executable* executable, const plumb_run_arguments* arguments,
                      const plumb_reply* reply);
  void (*release)(plumb_executable* executable);
} plumb_plugin;

__attribute__((visibility("default"))) const plumb_plugin* plumb_get_plugin(void);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
