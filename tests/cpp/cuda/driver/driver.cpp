#include "driver.hpp"

#include <array>
#include <cstddef>
#include <utility>

ringfeed::test::FakeDriver& ringfeed::test::fake_driver() {
  static FakeDriver instance;
  return instance;
}

namespace {

auto& state = ringfeed::test::fake_driver();
constexpr std::array gpus{0, 1, 2, 3};
using Handle = const int*;

/// For the calls that a graph capture allows only in the relaxed mode.
int unsafe(int result) {
  if (state.capture_mode != 2) state.has_broken_a_capture = true;
  return result;
}

template <class T>
int give(T* place, T value) {
  *place = value;
  return 0;
}

}  // namespace

extern "C" {

int cuGetErrorName(int, const char** name) { return give<const char*>(name, "CUDA_ERROR_OUT_OF_MEMORY"); }
int cuDeviceGetCount(int* count) { return state.is_started ? give<int>(count, gpus.size()) : 3; }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDevicePrimaryCtxGetState(int device, unsigned*, int* active) {
  return give(active, state.active.contains(device) ? 1 : 0);
}
int cuDevicePrimaryCtxRetain(Handle* context, int device) {
  state.active.insert(device);
  return give(context, &gpus.at(device));
}
int cuCtxGetCurrent(Handle* context) {
  return give(context, state.stack.empty() ? nullptr : &gpus.at(state.stack.back()));
}
int cuCtxPushCurrent_v2(Handle context) {
  state.stack.push_back(*context);
  return 0;
}
int cuCtxPopCurrent_v2(Handle*) {
  state.stack.pop_back();
  return 0;
}
int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, state.capture_mode);
  return 0;
}
int cuMemHostRegister_v2(void*, std::size_t, unsigned) {
  if (state.refusal == 0) state.registered.insert(state.stack.back());
  return unsafe(state.refusal);
}
int cuMemHostUnregister(void*) {
  state.registered.erase(state.stack.back());
  return unsafe(0);
}
int cuEventCreate(Handle* event, unsigned) {
  ++state.events;
  return give(event, &gpus.at(state.stack.back()));
}
int cuCtxRecordEvent(Handle context, Handle event) {
  state.has_broken_a_capture = true;
  state.fenced.insert(*context);
  return context == event ? 0 : 400;
}
int cuEventQuery(Handle event) { return unsafe(state.busy.contains(*event) ? 600 : 0); }
int cuEventSynchronize(Handle event) {
  state.busy.erase(*event);
  return unsafe(0);
}
int cuEventDestroy_v2(Handle) {
  --state.events;
  return 0;
}

}  // extern "C"
