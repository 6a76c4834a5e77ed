#include "driver.hpp"

#include <array>
#include <cstddef>
#include <utility>

ringfeed::test::FakeDriver& ringfeed::test::fake_driver() {
  static FakeDriver instance;
  return instance;
}

namespace {

using ringfeed::test::fake_driver;

constexpr std::array gpus{0, 1, 2, 3};
using Handle = const int*;

/// For the calls that a graph capture allows only in the relaxed mode.
int unsafe(int result) {
  if (fake_driver().capture_mode != 2) fake_driver().has_broken_a_capture = true;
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
int cuDeviceGetCount(int* count) { return fake_driver().is_started ? give<int>(count, gpus.size()) : 3; }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDevicePrimaryCtxGetState(int device, unsigned*, int* active) {
  return give(active, fake_driver().active.contains(device) ? 1 : 0);
}
int cuDevicePrimaryCtxRetain(Handle* context, int device) {
  fake_driver().active.insert(device);
  return give(context, &gpus.at(device));
}
int cuCtxGetCurrent(Handle* context) {
  return give(context, fake_driver().stack.empty() ? nullptr : &gpus.at(fake_driver().stack.back()));
}
int cuCtxPushCurrent_v2(Handle context) {
  fake_driver().stack.push_back(*context);
  return 0;
}
int cuCtxPopCurrent_v2(Handle*) {
  fake_driver().stack.pop_back();
  return 0;
}
int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, fake_driver().capture_mode);
  return 0;
}
int cuMemHostRegister_v2(void*, std::size_t, unsigned) {
  if (fake_driver().refusal == 0) fake_driver().registered.insert(fake_driver().stack.back());
  return unsafe(fake_driver().refusal);
}
int cuMemHostUnregister(void*) {
  fake_driver().registered.erase(fake_driver().stack.back());
  return unsafe(0);
}
int cuEventCreate(Handle* event, unsigned) {
  ++fake_driver().events;
  return give(event, &gpus.at(fake_driver().stack.back()));
}
int cuCtxRecordEvent(Handle context, Handle event) {
  fake_driver().has_broken_a_capture = true;
  fake_driver().fenced.insert(*context);
  return context == event ? 0 : 400;
}
int cuEventQuery(Handle event) { return unsafe(fake_driver().busy.contains(*event) ? 600 : 0); }
int cuEventSynchronize(Handle event) {
  fake_driver().busy.erase(*event);
  return unsafe(0);
}
int cuEventDestroy_v2(Handle) {
  --fake_driver().events;
  return 0;
}

}  // extern "C"
