#pragma once

// What the shared operators are written in. Each function queues work on the call's backend.

#include "models/error.h"
#include "plugins/sdk/backend.h"
#include "plugins/sdk/expression.h"

namespace plumb::sdk {

Value allocate(const Call& call, ElementType type, const Shape& shape);
Value upload(const Call& call, const Tensor& host);
Value upload(const Call& call, const Integers& list);
Value upload(const Call& call, const std::vector<float>& list);

// The values broadcast to the target, and are rounded or wrapped to its type.
void assign(const Call& call, const View& target, const Expression& values);

// Positions outside the target are skipped. Of equal positions, any one wins.
void scatter(const Call& call, const Value& target, const Expression& positions,
             const Expression& values);

// A value of its own, which may be written to.
Value fresh(const Call& call, ElementType type, const Expression& values);

// The same, or the very value that the expression reads. The type defaults to the domain's.
Value compute(const Call& call, ElementType type, const Expression& values);
Value compute(const Call& call, const Expression& values);

// The same in whichever layout costs least, for a backend that keeps layouts.
Value held(const Call& call, ElementType type, const Expression& values);

// A value for a pointwise operator to read, which is not computed on its own.
Value deferred(ElementType type, const Expression& values);

// Sets an output, if the node has it. The second form sets the first, to the first input's type.
void emit(Call& call, std::size_t index, ElementType type, const Expression& values);
void emit(Call& call, const Expression& values);

// The axes stay, with length 1. Both results have the type of the expression's domain.
Value reduce(const Call& call, Operation operation, const Expression& x, const Integers& axes);
Value running(const Call& call, Operation operation, const Expression& x, std::size_t axis);

// The first or last index of the minimum or maximum along the axis, which stays.
Value locate(const Call& call, Operation extreme, const Expression& x, std::size_t axis,
             bool last = false);

// Runs another operator, in its newest version. A pointwise one gives a deferred value.
std::vector<Value> invoke(const Call& call, const std::string& op, std::vector<Value> inputs,
                          Attributes attributes = {}, std::size_t outputs = 1);

Value product(const Call& call, const Expression& a, const Expression& b);

// The indices that sort each line along the last axis. Equal elements keep their order.
Value sorting_order(const Call& call, const Expression& keys, bool descending = false);

// The row-major positions at which the condition holds. This waits for the device.
Value positions_where(const Call& call, const Expression& condition);

// The shape of the parts joined along the axis, and their copying to such a target.
Shape joined_shape(std::span<const Value> parts, std::size_t axis);
void join_into(const Call& call, const Value& target, std::span<const Value> parts,
               std::size_t axis);
Value joined(const Call& call, const std::vector<Value>& parts, std::size_t axis);

// Waits for the device, and gives the first element.
std::int64_t read_integer(const Call& call, const Expression& x);

}  // namespace plumb::sdk
